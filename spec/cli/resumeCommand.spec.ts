import { spawn } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { listProcesses } from '../../src/process/listProcesses';
import { CLI, exec, filesOf, read, start, until } from '../support/exec';
import { git, write } from '../support/folders';
import { HANG_ONCE, unattended } from '../support/unattended';

const TWO = '- [ ] T1 [P] one\n- [ ] T2 [P] two\n';
const DONE = TWO.replaceAll('[ ]', '[x]');
const APPEND = 'echo "$KO_TASK_ID" >> "$KO_TASK_ID.txt"';
const hangingInT2 = () => unattended(TWO, { coder: `${APPEND}; [ $KO_TASK_ID = T1 ] || ${HANG_ONCE}` });
const isWaiting = ({ out }) => listProcesses().some(({ pid }) => pid === Number(read(out, 'waiting')));
const journals = (dir) => readdirSync(join(dir, '.harness/runs')).filter((name) => /^\d/.test(name));

it.each(['SIGINT', 'SIGKILL'] as const)(
  'goes on after %s with the same options, repeating nothing',
  async (signal) => {
    const project = hangingInT2();
    const { child, ended } = await project.runUntilWaiting('--check', 'echo check >> "$OUT/calls"');
    child.kill(signal);
    await ended;

    expect((await project.resume()).status).toBe(0);
    expect(project.calls()).toEqual([
      'Coder T1',
      'check',
      'Reviewer T1',
      'Coder T2',
      'Coder T2',
      'check',
      'Reviewer T2',
    ]);
    expect(filesOf(project.dir)).toMatchObject({ 'T1.txt': 'T1\n', 'T2.txt': 'T2\nT2\n', 'tasks.md': DONE });
    expect(project.prompt('Coder', 'T2')).toContain('may hold its partial edits');
    expect([
      isWaiting(project),
      readdirSync(project.env.TMPDIR),
      git(project.dir, 'status', '--porcelain', '.harness'),
    ]).toEqual([false, [], '']);
  },
);

it('starts an interrupted call afresh in a worktree, even with less parallelism', async () => {
  const project = hangingInT2();
  (await project.runUntilWaiting('--parallel', '2')).child.kill('SIGKILL');

  expect((await project.resume('--parallel', '1')).status).toBe(0);
  expect(filesOf(project.dir)).toMatchObject({ 'T1.txt': 'T1\n', 'T2.txt': 'T2\n', 'tasks.md': DONE });
  expect(project.prompt('Coder', 'T2')).not.toContain('partial edits');
  expect(readdirSync(project.env.TMPDIR)).toEqual([]);
});

it('goes on after the disk was full', async () => {
  const project = unattended(TWO);
  const limited = 'ulimit -f 16; exec node "$0" run tasks.md --agent script';
  const first = await exec('sh', ['-c', limited, CLI], { cwd: project.dir, env: project.env });
  expect(first).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/Cannot record[^]*harness resume/),
  });

  expect((await project.resume()).status).toBe(0);
  expect(filesOf(project.dir)).toMatchObject({ 'T1.txt': 'T1\n', 'tasks.md': DONE });
});

it('refuses a second run while the first lives, and lets one start once it is dead', async () => {
  const project = hangingInT2();
  const { child, ended } = await project.runUntilWaiting();
  const refusal = { status: 2, stderr: expect.stringContaining(`(process ${child.pid})`) };
  expect([await project.run(), await project.resume(), isWaiting(project)]).toMatchObject([
    refusal,
    refusal,
    true,
  ]);

  child.kill('SIGKILL');
  await ended;
  expect([(await project.run()).status, isWaiting(project)]).toEqual([0, false]);
});

it("takes no other process for a dead run's, though it has the same pid", async () => {
  const project = unattended(TWO);
  const stranger = spawn('sleep', ['600']);
  write(project.dir, { [`.harness/runs/locks/${stranger.pid}-1`]: '' });
  const { status } = await project.run();
  expect([status, listProcesses().some(({ pid }) => pid === stranger.pid)]).toEqual([0, true]);
  stranger.kill();
});

it.each([[[]], [['--parallel', '2']]])(
  'tries a failed task again, on the files as they are now (%j)',
  async (flags) => {
    const project = unattended(TWO);
    const first = await project.run('--check', 'test -e mended', '--retries', '0', '--keep-going', ...flags);
    expect(first.stderr).toContain(`harness resume ${journals(project.dir)[0]}`);
    expect([(await project.resume()).status, project.calls().length]).toEqual([1, 4]);

    write(project.dir, { mended: '' });
    expect([(await project.resume()).status, project.calls().length, read(project.dir, 'tasks.md')]).toEqual([
      0,
      8,
      DONE,
    ]);
  },
);

it('applies a new flag to the work that is left, and to none that is done', async () => {
  const project = unattended(TWO);
  await project.run('--max-calls', '2');
  await project.resume('--max-calls', '9', '--no-review', '--check', 'echo check >> "$OUT/calls"');
  expect(project.calls()).toEqual(['Coder T1', 'Reviewer T1', 'Coder T2', 'check']);
});

it('has nothing to do after a complete run', async () => {
  const project = unattended(TWO);
  await project.run();
  expect([await project.resume(), project.calls().length]).toMatchObject([
    { status: 0, stderr: expect.stringContaining('nothing to resume') },
    4,
  ]);
});

it('says so when there is no such run, or its journal is damaged or newer', async () => {
  const project = unattended(TWO);
  const refusal = (text) => ({ status: 2, stderr: expect.stringContaining(text) });
  expect(await project.resume()).toMatchObject(refusal('No run has a journal'));
  await project.run('--max-calls', '1');
  const [id] = journals(project.dir);
  expect(await project.resume('other')).toMatchObject(refusal(id));

  write(project.dir, { [`.harness/runs/${id}/run.json`]: '{"format":"openharness-run","version":2}' });
  expect(await project.resume(id)).toMatchObject(refusal('format version 2'));
  write(project.dir, { [`.harness/runs/${id}/run.json`]: '{' });
  expect(await project.resume()).toMatchObject(refusal('run.json'));
});

it('refuses a run that a later one on the same list has overtaken', async () => {
  const project = unattended(TWO);
  await project.run('--max-calls', '1');
  await project.run();
  const [older, newer] = journals(project.dir).sort();
  expect(await project.resume(older, '--max-calls', '9')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(newer),
  });
  expect(read(project.dir, 'tasks.md')).toBe(DONE);
});

it('is not overtaken by a later run that did no work', async () => {
  const project = unattended(TWO);
  await project.run('--max-calls', '1');
  await project.run('--max-calls', '0');
  const [older] = journals(project.dir).sort();
  expect([(await project.resume(older, '--max-calls', '9')).status, project.calls().length]).toEqual([0, 4]);
});

it('ticks no task whose finished work was thrown away, and goes on once it is back', async () => {
  const project = unattended(TWO);
  await project.run('--max-calls', '3');
  git(project.dir, 'stash', '-u');
  expect(await project.resume('--max-calls', '9')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('This run finished T1, but that box is open'),
  });
  expect(read(project.dir, 'tasks.md')).toBe(TWO);

  git(project.dir, 'stash', 'pop');
  expect([(await project.resume()).status, project.calls().length]).toEqual([0, 4]);
});

it('passes over a failed task that the user has ticked, in each later resume', async () => {
  const project = unattended(TWO);
  await project.run('--check', 'false', '--retries', '0');
  write(project.dir, { 'tasks.md': TWO.replace('[ ]', '[x]') });
  expect(await project.resume('--no-check', '--max-calls', '2')).toMatchObject({
    status: 3,
    stdout: expect.stringContaining('! T1: ticked by hand'),
  });
  expect((await project.resume('--max-calls', '9')).status).toBe(0);
  expect([project.calls(), read(project.dir, 'tasks.md')]).toEqual([
    ['Coder T1', 'Coder T2', 'Reviewer T2'],
    DONE,
  ]);
});

it("takes a tick from a run that was killed for the agent's, though an earlier one ended in order", async () => {
  const project = unattended(TWO, { coder: `printf %s '${DONE}' > tasks.md; ${HANG_ONCE}` });
  await project.run('--max-calls', '0');
  const { child, ended } = start(process.execPath, [CLI, 'resume', '--max-calls', '9'], {
    cwd: project.dir,
    env: project.env,
  });
  await until(() => existsSync(join(project.out, 'waiting')));
  child.kill('SIGKILL');
  await ended;

  await project.resume();
  expect(project.calls()).toEqual(['Coder T1', 'Coder T1', 'Reviewer T1', 'Coder T2', 'Reviewer T2']);
});

it("names an earlier run's work that a new run's commits leave out", async () => {
  const project = unattended(TWO, { coder: 'touch "$KO_TASK_ID.txt"' });
  await project.run('--commit', '--max-calls', '3');
  expect((await project.run('--commit')).stdout).toMatch(/! Still uncommitted.*: T2\.txt\n/);
});

it('outlives a hang-up when it has no terminal, as under nohup', async () => {
  const project = unattended(TWO, {
    coder: 'touch "$OUT/waiting"; until [ -e "$OUT/go" ]; do sleep 0.02; done; sleep 0.2',
  });
  const { child, ended } = await project.runUntilWaiting();
  child.kill('SIGHUP');
  write(project.out, { go: '' });
  expect([(await ended).status, project.calls().length]).toEqual([0, 4]);
});

it('keeps a recording when the same command finds no task left', async () => {
  const project = unattended(TWO);
  await project.run('--record', 'run.jsonl');
  const recorded = read(project.dir, 'run.jsonl');
  expect([(await project.run('--record', 'run.jsonl')).status, read(project.dir, 'run.jsonl')]).toEqual([
    0,
    recorded,
  ]);
});

it('keeps no journal of a run that was refused before any work', async () => {
  const project = unattended(TWO);
  expect([(await project.run('--agent', 'nobody')).status, journals(project.dir)]).toEqual([2, []]);
});

describe('budgets', () => {
  const result = (text) =>
    `echo '{"type":"system","subtype":"init","session_id":"s"}'; echo '${JSON.stringify({ type: 'result', subtype: 'success', is_error: false, session_id: 's', result: text, total_cost_usd: 0.4, usage: { input_tokens: 10, output_tokens: 5 } })}'`;

  it('ends with exit 3 once the dollars are spent, and counts them again on resume', async () => {
    const project = unattended(TWO, { coder: result('Done.'), reviewer: result('{"passed":true}') });
    expect(await project.run('--budget', '1')).toMatchObject({
      status: 3,
      stdout: expect.stringContaining('1/2 passed, 0 failed, 1 stopped'),
      stderr: expect.stringContaining('$1.2 is spent'),
    });
    expect([(await project.resume()).status, project.calls().length]).toEqual([3, 3]);

    const { status, stdout } = await project.resume('--budget', '2');
    expect([status, project.calls().length]).toEqual([0, 4]);
    expect(stdout).toMatch(/● T2 +\S+ +1 +30 +\$0\.80\n +total +60 +\$1\.60/);
  });

  it('never starts more calls than --max-calls, however many run at once', async () => {
    const project = unattended(TWO);
    expect([
      (await project.run('--parallel', '2', '--max-calls', '3')).status,
      project.calls().length,
    ]).toEqual([3, 3]);
    expect([(await project.resume('--max-calls', '4')).status, project.calls().length]).toEqual([0, 4]);
  });

  it('says so when the agent reports no cost', async () => {
    const { stdout } = await unattended(TWO).run('--budget', '1');
    expect(stdout).toMatch(/! The Coder reports no cost, so the budget of \$1 cannot limit it/);
  });
});
