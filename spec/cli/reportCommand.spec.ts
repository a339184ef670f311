import { harness } from '../support/exec';
import { git } from '../support/folders';
import { HANG_ONCE, unattended } from '../support/unattended';

const TASKS = `- [ ] T1 [P] One
- [ ] T2 [P] Two
- [ ] T3 Three
- [ ] T4 Four
- [ ] T5 Five
- [ ] T6 After four (depends on T4)
- [ ] T7 [manual] Sign
`;

it('follows a night that is killed and resumed, and its report agrees with git', async () => {
  const night = unattended(TASKS, {
    coder: `touch "$KO_TASK_ID.txt"; if [ "$KO_TASK_ID" = T3 ]; then ${HANG_ONCE}; fi`,
    reviewer: `if [ "$KO_TASK_ID" = T5 ]; then echo '{"passed":false,"feedback":"It lacks a test."}'; else echo '{"passed":true}'; fi`,
  });
  const ask = (...args) => harness(night.dir, args, night.env);
  const base = git(night.dir, 'rev-parse', 'HEAD').trim();
  const check = '[ ! -e T4.txt ] || { seq 5000; echo the cause; false; }';
  const flags = ['--commit', '--parallel', '2', '--keep-going', '--retries', '0', '--check', check];
  const { child, ended } = await night.runUntilWaiting(...flags);

  const status = JSON.parse((await ask('status', '--json')).stdout);
  expect(status).toMatchObject({
    outcome: 'running',
    counts: { passed: 2, running: 1, pending: 3, waiting: 1 },
  });
  expect(status.tasks[5]).toMatchObject({ id: 'T6', dependsOn: ['T4'] });
  child.kill('SIGKILL');
  await ended;
  expect(await ask('status')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('was interrupted'),
  });

  const counts = '3/7 passed, 2 failed, 1 waiting, 1 not run';
  expect((await night.resume()).stdout).toContain(`Summary: ${counts}`);
  const report = (await ask('report')).stdout;
  const log = git(night.dir, 'log', '--reverse', '--abbrev=12', '--format=- %h %s', `${base}..`);
  expect(log.split('\n')).toHaveLength(4);
  expect(report).toContain(`## Commits\n\n${log}\n`);
  for (const text of [
    counts,
    '5000\nthe cause\n',
    'It lacks a test.',
    'T6 is not run, as it depends on T4.',
    '`T7`',
  ])
    expect(report).toContain(text);

  expect((await ask('clean', '--older-than', '30')).status).toBe(2);
  expect((await ask('clean', '--keep', '0', '--unfinished')).stdout).toContain(
    `Removed ${status.id} (failed).`,
  );
  expect([(await ask('runs', '--json')).stdout, git(night.dir, 'for-each-ref', 'refs/harness')]).toEqual([
    '[]\n',
    '',
  ]);
});

it("lists the commit of a failed task's agent and the user's in git's order, and keeps what passed before --only", async () => {
  const coder = 'touch $KO_TASK_ID; [ $KO_TASK_ID != T2 ] || { git add T2; git commit -qm Rejected; }';
  const { dir, run, resume } = unattended('- [ ] T1 One\n- [ ] T2 Two\n- [ ] T3 Three\n', {
    coder,
    reviewer: `[ $KO_TASK_ID = T2 ] && echo '{"passed":false,"feedback":"No."}' || echo '{"passed":true}'`,
  });
  await run('--commit', '--retries', '0');
  git(dir, 'commit', '-q', '--allow-empty', '-m', 'Mine');
  await resume('--only', 'T3');
  git(dir, 'commit', '-q', '--allow-empty', '-m', 'Afterwards');

  const { stdout } = await harness(dir, ['report']);
  expect(stdout.match(/(?<=^- [\da-f]{12} ).*/gm)).toEqual([
    'T1 One',
    'Rejected (not of a task that passed)',
    'Mine (not of a task that passed)',
    'T3 Three',
  ]);
  expect(stdout).toMatch(/2\/2 passed[^]*--only T3/);
});
