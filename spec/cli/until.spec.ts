import { join } from 'node:path';
import { stopTime } from '../../src/cli/flagValues';
import { bareEnv, CLI, exec, harness, read, ROOT } from '../support/exec';
import { folder, git } from '../support/folders';
import { unattended } from '../support/unattended';

it('finds the next such local time, across midnight and changes of the clocks', async () => {
  // New York is 5 hours behind UTC in winter. Its clocks change on March 10 and November 3, 2030.
  const cases = [
    ['07:00', '2030-01-31T23:00-05:00', '2030-02-01T12:00'],
    ['7:00', '2030-01-31T06:59-05:00', '2030-01-31T12:00'],
    ['7am', '2030-01-31T07:00-05:00', '2030-02-01T12:00'],
    ['12am', '2030-01-31T23:00-05:00', '2030-02-01T05:00'],
    ['12:30 PM', '2030-01-31T01:00-05:00', '2030-01-31T17:30'],
    ['07:00', '2030-03-09T23:00-05:00', '2030-03-10T11:00'],
    ['02:30', '2030-03-09T23:00-05:00', '2030-03-10T07:30'],
    ['07:00', '2030-11-02T23:00-04:00', '2030-11-03T12:00'],
    ['01:30', '2030-11-03T01:10-05:00', '2030-11-03T06:30'],
    ['00:30', '2030-11-03T01:10-04:00', '2030-11-04T05:30'],
    ['2020-01-31T07:00', '2030-01-01T00:00Z', '2020-01-31T12:00'],
    ['2030-01-31 07:00:00+01:00', '2030-01-01T00:00Z', '2030-01-31T06:00'],
  ];
  const script = `const { findStopTime } = require('./dist/cli/stopTime');
    for (const [text, now] of ${JSON.stringify(cases)}) console.log(findStopTime(text, new Date(now)).toISOString());`;
  const env = bareEnv({ TZ: 'America/New_York' });
  const { stdout } = await exec(process.execPath, ['-e', script], { cwd: ROOT, env });
  expect(stdout.trim().split('\n')).toEqual(cases.map(([, , utc]) => `${utc}:00.000Z`));
});

it.each([
  '',
  '7',
  '24:00',
  '7:60',
  '13pm',
  '0am',
  '8h',
  '2030-01-31',
  '2030-02-30T07:00',
  '2030-01-31T25:00',
])('refuses the time %j', (text) => expect(() => stopTime(text)).toThrow('such as 07:00'));

/** Once a script has made `$OUT/morning`, the command's clock is two days ahead. */
const CLOCK = `const { existsSync } = require('node:fs');
const now = Date.now;
Date.now = () => now() + (existsSync(process.env.OUT + '/morning') ? 2 * 86_400_000 : 0);`;

function night(tasks, scripts) {
  const project = unattended(tasks, scripts);
  const preload = join(folder({ 'clock.js': CLOCK }), 'clock.js');
  const run = (...flags) =>
    exec(process.execPath, ['-r', preload, CLI, 'run', 'tasks.md', '--agent', 'script', ...flags], {
      cwd: project.dir,
      env: project.env,
    });
  return { ...project, run };
}

const TASKS = '- [ ] T1 one\n- [ ] T2 two\n- [ ] T3 three\n';
const coder = 'touch "$OUT/morning"; echo work >> "$KO_TASK_ID.txt"';

it('finishes and commits the task in flight, leaves the rest not run, and replays and resumes', async () => {
  const reviewer = `[ -e "$OUT/seen" ] && echo '{"passed":true}' || { touch "$OUT/seen"; echo '{"passed":false}'; }`;
  const { dir, out, env, run, resume, calls } = night(TASKS, { coder, reviewer });
  const copy = folder();
  git(copy, 'clone', '-q', dir, '.');
  const recording = join(out, 'night.jsonl');

  const first = await run('--until', '7am', '--commit', '--record', recording);
  expect(first).toMatchObject({
    status: 3,
    stderr: expect.stringMatching(/after \S+ 07:00:00[^]*harness resume/),
  });
  expect(first.stdout).toContain('1/3 passed, 0 failed, 2 not run');
  expect(calls()).toEqual(['Coder T1', 'Reviewer T1', 'Coder T1', 'Reviewer T1']);
  expect([git(dir, 'log', '-1', '--format=%s').trim(), git(dir, 'status', '--porcelain')]).toEqual([
    'T1 one',
    '',
  ]);

  const replay = await harness(copy, ['run', 'tasks.md', '--replay', recording], env);
  expect([replay.status, replay.stderr.split('\n')[0]]).toEqual([3, first.stderr.split('\n')[0]]);
  expect(read(copy, 'tasks.md')).toBe(read(dir, 'tasks.md'));

  expect((await resume()).status).toBe(0);
  expect(calls().slice(4)).toEqual(['Coder T2', 'Reviewer T2', 'Coder T3', 'Reviewer T3']);
});

it('starts no parallel task that was waiting for a slot', async () => {
  const { dir, run } = night(TASKS.replaceAll(/T\d/g, '$& [P]'), { coder });
  const { status, stdout } = await run('--until', '07:00', '--parallel', '2', '--no-review');
  expect([status, read(dir, 'tasks.md').match(/\[[ x]\]/g)]).toEqual([3, ['[x]', '[x]', '[ ]']]);
  expect(stdout).toContain('2/3 passed, 0 failed, 1 not run');
});

it("ends as usual if only a person's task is left", async () => {
  const { run } = night('- [ ] T1 one\n- [ ] T2 [MANUAL] Sign it\n', { coder });
  expect((await run('--until', '07:00', '--no-review')).status).toBe(4);
});

it('starts nothing after a date that has passed, which holds for a resume only if it is typed again', async () => {
  const { run, resume, calls } = unattended('- [ ] T1 one\n');
  const PAST = ['--until', '2020-01-31T07:00'];
  expect([(await run(...PAST)).status, (await resume(...PAST)).status, calls()]).toEqual([3, 3, []]);
  expect([(await resume()).status, calls()]).toEqual([0, ['Coder T1', 'Reviewer T1']]);
});
