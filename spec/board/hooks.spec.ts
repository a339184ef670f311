import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { harness, read } from '../support/exec';
import { folder, git, write } from '../support/folders';
import { unattended } from '../support/unattended';
import { coded, COUNT, hook, list, PLACES, ticked } from './lists';

const subjects = (dir) => git(dir, 'log', '--format=%s').trimEnd().split('\n').slice(0, -2);
const LINT = 'if [ -e untidy ]; then echo "remove $(echo untidy)"; exit 1; fi';

it('fills in the commit message, and keeps the words of a task as text', async () => {
  const { dir, run } = unattended(list('## Core', 'T1 pay $& {id} `ls`'));
  await run('--commit-message', 'feat({phase}): {title}\n\nTask: {id}');
  expect(git(dir, 'log', '-1', '--format=%B').trim()).toBe('feat(Core): pay $& {id} `ls`\n\nTask: T1');
});

it('refuses a placeholder that it does not know', async () => {
  const ended = await unattended(list('T1 one')).run('--commit-message', '{name}');
  expect(ended).toMatchObject({ status: 2, stderr: expect.stringContaining('{title}') });
});

it('calls no agent again for a message that a hook refuses', async () => {
  const project = unattended(list('T1 one'));
  hook(project.dir, 'grep -q ^feat "$1"', 'commit-msg');
  expect((await project.run('--commit')).status).toBe(1);
  expect((await project.resume('--commit-message', 'feat: {title}')).status).toBe(0);
  expect([coded(project), subjects(project.dir)]).toEqual([['T1'], ['feat: one']]);
});

describe.each(PLACES)("a pre-commit hook's refusal of work in %s", (_, mark, flags) => {
  const tasks = list(`T1 ${mark}one`, 'T2 two');
  const untidy = (mending = 2) =>
    unattended(tasks, {
      coder: `${COUNT}; echo $N >> $KO_TASK_ID.txt; case $KO_TASK_ID$N in T11) touch untidy;; T1${mending}) rm untidy;; esac`,
    });

  it('goes back to the Coder, who still has the work, and replays', async () => {
    const project = untidy();
    const [copy, recording] = [folder(), join(folder(), 'run.jsonl')];
    git(project.dir, 'clone', '-q', '.', copy);
    hook(project.dir, LINT);
    expect((await project.run(...flags, '--commit', '--record', recording)).status).toBe(0);
    expect(project.prompt('Coder', 'T1')).toContain('remove untidy');
    expect([subjects(project.dir), git(project.dir, 'show', 'HEAD~:T1.txt')]).toEqual([
      ['T2 two', 'T1 one'],
      '1\n2\n',
    ]);
    expect(git(project.dir, 'status', '--porcelain')).toBe('');

    const replay = await harness(
      copy,
      ['run', 'tasks.md', ...flags, '--commit', '--replay', recording],
      project.env,
    );
    expect([replay.status, read(copy, 'T1.txt'), ticked(copy)]).toEqual([0, '1\n2\n', ['T1', 'T2']]);
  });

  it('keeps what the hook has mended, and leaves no patch or box to report', async () => {
    const project = unattended(tasks, { coder: '[ -e $KO_TASK_ID.txt ] || echo ugly > $KO_TASK_ID.txt' });
    hook(project.dir, 'if grep -q ugly T1.txt; then echo neat > T1.txt; exit 1; fi');
    const { status, stdout } = await project.run(...flags, '--commit');
    expect([status, coded(project)]).toEqual([0, ['T1', 'T1', 'T2']]);
    expect(git(project.dir, 'show', 'HEAD~:T1.txt')).toBe('neat\n');
    expect(stdout).not.toMatch(/! .*patch|was put back/);
  });

  it('ends the run after the last attempt, and a resume checks and commits before any call', async () => {
    const project = untidy(9);
    const { dir, out } = project;
    hook(dir, LINT);
    const ended = await project.run(
      ...flags,
      '--commit',
      '--keep-going',
      '--retries',
      '1',
      '--json',
      '--check',
      'echo >> "$OUT/checks"',
    );
    expect([ended.status, ticked(dir), read(dir, 'T1.txt')]).toEqual([1, [], '1\n2\n']);
    expect(ended.stdout).toContain('"code":"COMMIT_FAILED"');

    rmSync(join(dir, '.git/hooks/pre-commit'));
    write(out, { calls: '', checks: '' });
    expect((await project.resume()).status).toBe(0);
    expect([project.calls(), read(out, 'checks')]).toEqual([['Coder T2', 'Reviewer T2'], '\n\n']);
    expect([subjects(dir), git(dir, 'status', '--porcelain')]).toEqual([['T2 two', 'T1 one'], '']);
  });

  it('goes back to the Coder on resume if the hook still refuses', async () => {
    const project = untidy();
    hook(project.dir, LINT);
    await project.run(...flags, '--commit', '--retries', '0');
    expect((await project.resume()).status).toBe(0);
    expect([coded(project), git(project.dir, 'show', 'HEAD~:T1.txt')]).toEqual([
      ['T1', 'T1', 'T2'],
      '1\n2\n',
    ]);
  });

  it('is not ticked on resume if the user has thrown the work away', async () => {
    const project = untidy(9);
    hook(project.dir, LINT);
    await project.run(...flags, '--commit', '--retries', '0');
    git(project.dir, 'clean', '-fq');
    await project.resume();
    expect([coded(project), git(project.dir, 'show', 'HEAD~:T1.txt')]).toEqual([['T1', 'T1', 'T2'], '2\n']);
  });
});
