import { existsSync, readdirSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { bareEnv, harness, read, until } from '../support/exec';
import { folder, write } from '../support/folders';
import { HANG_ONCE, unattended } from '../support/unattended';

const TASKS = ['T1', 'T2', 'T3', 'T4'].map((id) => `- [ ] ${id} Do it\n`).join('');

function socketOf(dir) {
  const id = readdirSync(join(dir, '.harness/runs')).findLast((name) => /^\d/.test(name));
  return JSON.parse(read(dir, `.harness/runs/${id}/channel.json`)).socket;
}

it('steers, skips, pauses and continues a run from a terminal with another temporary folder', async () => {
  const { dir, runUntilWaiting, calls, prompt } = unattended(TASKS, {
    coder: `${HANG_ONCE}; touch $KO_TASK_ID`,
  });
  const { output, ended } = await runUntilWaiting('--no-review');
  const send = async (...args) => (await harness(dir, args)).status;
  const socket = socketOf(dir);
  expect(statSync(dirname(socket)).mode & 0o777).toBe(0o700);

  expect(await send('steer', 't4', 'use', '--version', '$(touch owned)')).toBe(0);
  expect([await send('skip', 'T3'), await send('pause'), await send('pause')]).toEqual([0, 0, 0]);
  for (const args of [
    ['skip', 'T9'],
    ['skip', 'T3'],
    ['steer', 'T9', 'x'],
    ['answer', 'deploy', 'yes'],
  ])
    expect(await harness(dir, args)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(`"${args[1]}"`),
    });
  expect(await send('skip', 'T1')).toBe(0);
  await until(() => output.stdout.includes('○ [T2]'));
  expect([await send('status'), calls()]).toEqual([0, ['Coder T1']]);
  expect(await send('continue')).toBe(0);

  expect(await ended).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('2/4 passed, 0 failed, 2 skipped'),
  });
  expect(read(dir, 'tasks.md')).toBe(TASKS.replace(/\[ \] (T[24])/g, '[x] $1'));
  expect(prompt('Coder', 'T4')).toContain('use --version $(touch owned)');
  expect([existsSync(join(dir, 'owned')), existsSync(dirname(socket))]).toEqual([false, false]);
});

it('reaches a run whose temporary folder is too deep for a socket, after an agent deleted the journal', async () => {
  const coder = `if [ $KO_TASK_ID = T1 ]; then rm -rf .harness; else ${HANG_ONCE}; fi`;
  const { dir, env, runUntilWaiting } = unattended(TASKS, { coder });
  write(env.TMPDIR, { [`${'deep'.repeat(30)}/file`]: '' });
  env.TMPDIR = join(env.TMPDIR, 'deep'.repeat(30));
  const { ended } = await runUntilWaiting('--no-review', '--limit', '2');
  expect([(await harness(dir, ['skip', 'T2'])).status, (await ended).status]).toEqual([0, 0]);
});

it('says that no run is at work, also after one was killed', async () => {
  const refusal = { status: 2, stderr: expect.stringContaining('No run') };
  expect(await harness(folder(), ['answer', 'deploy', 'yes'], bareEnv())).toMatchObject(refusal);

  const { dir, runUntilWaiting, resume } = unattended('- [ ] T1 Do it\n', { coder: HANG_ONCE });
  const { child, ended } = await runUntilWaiting();
  const socket = socketOf(dir);
  child.kill('SIGKILL');
  await ended;
  expect(await harness(dir, ['pause'])).toMatchObject(refusal);
  expect([(await resume()).status, existsSync(dirname(socket))]).toEqual([0, false]);
});
