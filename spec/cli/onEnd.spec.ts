import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { read } from '../support/exec';
import { git } from '../support/folders';
import { eventsOf, HANG_ONCE, unattended } from '../support/unattended';

const TASKS = '- [ ] T1 Add the page\n';
const ON_END = [
  '--on-end',
  'echo "$HARNESS_OUTCOME $HARNESS_EXIT_CODE" > "$OUT/end"; cp "$HARNESS_REPORT" "$OUT/report"',
];

it.each([
  ['complete', 0, TASKS, []],
  ['failed', 1, TASKS, ['--check', 'false', '--retries', '0']],
  ['stopped', 3, TASKS, ['--max-calls', '1']],
  ['waiting', 4, '- [ ] T1 [MANUAL] Add the page\n', []],
])('runs after a run that is %s, with its report', async (outcome, code, tasks, flags) => {
  const { out, run } = unattended(tasks);
  expect((await run(...flags, ...ON_END)).status).toBe(code);
  expect([read(out, 'end'), read(out, 'report')]).toEqual([
    `${outcome} ${code}\n`,
    expect.stringContaining('Add the page'),
  ]);
});

it('runs after an interrupted run', async () => {
  const { out, runUntilWaiting } = unattended(TASKS, { coder: HANG_ONCE });
  const { child, ended } = await runUntilWaiting(...ON_END);
  child.kill('SIGTERM');
  expect([(await ended).status, read(out, 'end')]).toEqual([130, 'interrupted 130\n']);
});

it('leaves stdout and the exit code to the run, and does not follow a replay', async () => {
  const { dir, out, run } = unattended(TASKS);
  const recording = join(out, 'run.jsonl');
  const { status, stdout, stderr } = await run(
    '--json',
    '--record',
    recording,
    '--on-end',
    'echo hello; exit 7',
  );
  expect([status, eventsOf(stdout).at(-1).topic]).toEqual([0, 'harness:complete']);
  expect(stderr).toBe('hello\nThe command of --on-end ended with exit code 7.\n');

  git(dir, 'stash', '-qu');
  expect((await run('--replay', recording, ...ON_END)).status).toBe(0);
  expect(existsSync(join(out, 'end'))).toBe(false);
});
