import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { harness, read } from '../support/exec';
import { folder, git, write } from '../support/folders';
import { HANG_ONCE, unattended } from '../support/unattended';
import { coded, COUNT, list, patchesIn, PLACES, ticked } from './lists';

const CHECK = ['--keep-going', '--retries', '0', '--check', 'test ! -e broken'];
const LINES = 'a\nb\nc\nd\ne\nf\ng\nh\n';
/** T1 breaks the check. Once $OUT/mended is there, it only removes what broke. */
const BREAKS_T1 = `if [ $KO_TASK_ID != T1 ]; then echo x > $KO_TASK_ID.txt; elif [ -e "$OUT/mended" ]; then rm broken; else echo 1 > broken; echo task >> f; rm old; fi`;
const files = { f: LINES, old: 'old\n' };

describe.each(PLACES)('a task that fails in %s', (_, mark, flags) => {
  const tasks = list(`T1 ${mark}one`, 'T2 two');

  it("spoils no later task, and gets its changes back on resume, beside the user's edits", async () => {
    const project = unattended(tasks, { coder: BREAKS_T1, files });
    const { dir, out } = project;
    write(dir, { f: `mine\n${LINES}` });
    const { status, stdout } = await project.run(...flags, ...CHECK, '--commit');
    expect([status, ticked(dir), read(dir, 'f'), read(dir, 'old')]).toEqual([
      1,
      ['T2'],
      `mine\n${LINES}`,
      'old\n',
    ]);
    expect(patchesIn(dir)).toEqual([expect.stringMatching(/broken[^]*\+task[^]*-old/)]);
    expect(stdout).not.toContain('To restore');

    write(out, { mended: '' });
    write(dir, { later: 'mine\n' });
    expect(await project.resume()).toMatchObject({
      status: 0,
      stdout: expect.not.stringMatching(/! .*patch/),
    });
    expect([ticked(dir), read(dir, 'f')]).toEqual([['T1', 'T2'], `mine\n${LINES}task\n`]);
    expect(git(dir, 'show', '--format=', '--name-status')).toBe('M\tf\nD\told\nM\ttasks.md\n');
    expect(git(dir, 'status', '--porcelain')).toBe(' M f\n?? later\n');
    expect(project.prompt('Reviewer', 'T1')).not.toMatch(/T2\.txt|later/);
  });

  it('starts afresh, and is told so, if its changes no longer fit', async () => {
    const project = unattended(tasks, { coder: BREAKS_T1, files });
    await project.run(...flags, ...CHECK);
    write(project.dir, { f: `${LINES}mine\n` });
    write(project.out, { mended: '' });
    expect((await project.resume()).stdout).toContain('no longer fits');
    expect(read(project.dir, 'f')).toBe(`${LINES}mine\n`);
    expect(project.prompt('Coder', 'T1')).toContain('start from what you see');
  });

  it('keeps its changes over a second failure', async () => {
    const coder = `${COUNT}; echo $N >> $KO_TASK_ID.txt; case $KO_TASK_ID$N in T11) touch broken;; T13) rm broken;; esac`;
    const project = unattended(tasks, { coder });
    await project.run(...flags, ...CHECK);
    await project.resume();
    expect(existsSync(join(project.dir, 'T1.txt'))).toBe(false);
    expect((await project.resume()).status).toBe(0);
    expect([read(project.dir, 'T1.txt'), read(project.dir, 'T2.txt')]).toEqual(['1\n2\n3\n', '1\n']);
  });
});

it('replays the setting aside', async () => {
  const { dir, run, env } = unattended(list('T1 one', 'T2 two'), { coder: BREAKS_T1, files });
  const [copy, recording] = [folder(), join(folder(), 'run.jsonl')];
  git(dir, 'clone', '-q', '.', copy);
  await run(...CHECK, '--record', recording);
  expect((await harness(copy, ['run', 'tasks.md', ...CHECK, '--replay', recording], env)).status).toBe(1);
  expect(git(copy, 'status', '--porcelain')).toBe(' M tasks.md\n?? T2.txt\n');
});

it('sets aside the work of an earlier stop, but not what the user did since', async () => {
  const project = unattended(list('T1 one'), { coder: 'touch broken' });
  await project.run(...CHECK.slice(1));
  write(project.dir, { mine: 'mine\n' });
  await project.resume('--keep-going');
  expect(git(project.dir, 'status', '--porcelain')).toBe('?? mine\n');
});

it("leaves what changed around a crash in the files, since it may be the user's", async () => {
  const project = unattended(list('T1 one'), { coder: `${HANG_ONCE}; touch broken` });
  (await project.runUntilWaiting(...CHECK)).child.kill('SIGKILL');
  write(project.dir, { mine: 'mine\n' });
  expect((await project.resume()).stdout).toMatch(/! The changes in mine stay/);
  expect(git(project.dir, 'status', '--porcelain')).toBe('?? mine\n');
});

it("says so if git's index still holds a failed task's work", async () => {
  const project = unattended(list('T1 one'), { coder: 'touch broken; git add broken; touch other' });
  expect((await project.run(...CHECK)).stdout).toContain('! T1 staged or committed broken, and');
});

it('does without a patch that the user has deleted', async () => {
  const project = unattended(list('T1 one'), { coder: `${COUNT}; [ $N = 2 ] || touch broken` });
  await project.run(...CHECK);
  rmSync(join(project.dir, '.harness/runs/patches'), { recursive: true });
  expect((await project.resume()).status).toBe(0);
});

it('stops after --max-failures', async () => {
  const project = unattended(list('T1 a', 'T2 b', 'T3 c', 'T4 d'), { coder: '[ $KO_TASK_ID = T2 ]' });
  const { status, stdout } = await project.run('--max-failures', '2', '--retries', '0');
  expect([status, coded(project)]).toEqual([1, ['T1', 'T2', 'T3']]);
  expect(stdout).toContain('! The run stops before T4');
});

it.each(PLACES)(
  "stops when a check's program is still missing in %s, and goes on once it is right",
  async (_, mark, flags) => {
    const project = unattended(list(`T1 ${mark}Write failing tests`, 'T2 two'));
    const ended = await project.run(...flags, '--keep-going', '--retries', '1', '--check', 'nmp test');
    expect(ended).toMatchObject({ status: 1, stderr: expect.stringContaining('Install nmp') });
    expect(coded(project)).toEqual(['T1', 'T1']);
    expect((await project.resume('--check', 'true')).status).toBe(0);
  },
);
