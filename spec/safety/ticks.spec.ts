import { codingWorkflow } from '@openharness/sdk';
import { expectRun, fakeRunner } from '@openharness/sdk/testing';
import { defer, of } from 'rxjs';
import { filesOf, read } from '../support/exec';
import { git, repository, write } from '../support/folders';
import { CHECK_AFTER_MERGE, unattended } from '../support/unattended';
import { collectGarbage, doing, hook, list, once, PASS, restore, sh, shown, warnings } from './project';

const files = { a: 'base\n' };
const APPEND = 'echo $KO_TASK_ID >> a';

describe("when a later agent takes out a finished task's work", () => {
  it.each(['git checkout -q .', 'git stash -qu', 'git reset -q --hard'])(
    'with its tick, by %s, the run stops, and goes on once the work is restored',
    async (wipe) => {
      const coder = doing(`${APPEND}; echo new > new`, APPEND, `${wipe}; echo 3 > three`);
      const { dir, run, resume, calls } = unattended(list(3), { files, coder });
      const { status, stderr } = await run();
      expect([status, read(dir, 'tasks.md')]).toEqual([1, list(3)]);
      expect(stderr).toMatch(
        /finished T1, T2, but their boxes are open again, and the work has gone from a\b/,
      );
      expect(await resume()).toMatchObject({ status: 2, stderr: expect.stringContaining('To restore: ') });

      restore(dir, stderr);
      expect((await resume()).status).toBe(0);
      expect(filesOf(dir)).toMatchObject({
        a: 'base\nT1\nT2\n',
        new: 'new\n',
        three: '3\n',
        'tasks.md': list(3, { done: 3 }),
      });
      expect(calls().filter((call) => call.startsWith('Coder'))).toHaveLength(3);
    },
  );

  it('and edits the same file, its own task is done again after the restore', async () => {
    const coder = doing(APPEND, `${once('git checkout -q .')}; ${APPEND}`);
    const { dir, run, resume } = unattended(list(2), { files, coder });
    const { stderr } = await run();
    expect(stderr).toContain('Restoring replaces the later edits in a.');
    restore(dir, stderr);
    expect([(await resume()).status, read(dir, 'a')]).toEqual([0, 'base\nT1\nT2\n']);
  });

  it.each([
    ['a reset', 'git reset -q --hard HEAD~', '.keep'],
    ['a reset, and git ignores the list', 'git reset -q --hard HEAD~', 'tasks.md'],
    ['a reset that leaves a backup branch', 'git branch backup; git reset -q --hard HEAD~', '.keep'],
    ['a switch of branch', 'git checkout -qb other HEAD~', '.keep'],
  ])('with its commit, by %s, the command brings the commit back', async (_, wipe, ignored) => {
    const coder = doing(APPEND, `${wipe}; echo 2 > two`);
    const { dir, run, resume } = unattended(list(2), {
      files: { ...files, mine: 'old\n', '.gitignore': ignored },
      coder,
    });
    write(dir, { mine: 'edited\n' });
    const { status, stderr } = await run('--commit');
    expect([status, read(dir, 'tasks.md')]).toEqual([1, list(2)]);

    restore(dir, stderr);
    expect([(await resume()).status, read(dir, 'tasks.md')]).toEqual([0, list(2, { done: 2 })]);
    const log = git(dir, 'log', '-2', '--format=%s', '--name-only', 'main', '--', ':!tasks.md');
    expect(log).toBe('T2 thing\n\ntwo\nT1 thing\n\na\n');
    expect(git(dir, 'status', '--porcelain')).toBe(' M mine\n');
  });

  it.each([
    ['edits its file', 'echo T2 >> a', ['T2 thing', 'T1 thing']],
    [
      'commits other work',
      'echo 2 > two; git add two; git commit -qm Agent',
      ['Agent', 'T1 thing', 'T2 thing'],
    ],
  ])('with its commit, and then %s, the commit comes back too', async (_, more, subjects) => {
    const coder = doing(`${APPEND}; echo new > new`, `${once('git reset -q --hard HEAD~')}; ${more}`);
    const { dir, run, resume } = unattended(list(2), { files, coder });
    restore(dir, (await run('--commit')).stderr);
    expect([(await resume()).status, git(dir, 'status', '--porcelain')]).toEqual([0, '']);
    expect(git(dir, 'log', '--format=%s').split('\n')).toEqual(expect.arrayContaining(subjects));
    expect(git(dir, 'show', 'HEAD:a', 'HEAD:new')).toMatch(/^base\nT1\n(T2\n)?new\n$/);
  });

  it('by rewriting it, the summary warns that a restore would replace the later work, which is kept', async () => {
    const { dir, run } = unattended(list(2), {
      files,
      coder: doing('echo todo >> a', 'sed -i s/todo/done/ a'),
    });
    expect(warnings((await run()).stdout)).toEqual([
      expect.stringContaining('Restoring replaces the later edits in a.'),
    ]);
    collectGarbage(dir);
    expect(
      sh(dir, 'git show "$(git for-each-ref --format="%(refname)" "refs/harness/*/*-replaced"):a"'),
    ).toBe('base\ndone\n');
  });

  it('of an earlier run, with its tick, the run stops too', async () => {
    const { dir, run } = unattended(list(2), { files, coder: doing(APPEND, 'git checkout -q .') });
    await run('--limit', '1');
    const { status, stderr } = await run();
    expect([status, read(dir, 'tasks.md')]).toEqual([1, list(2)]);
    restore(dir, stderr);
    expect(filesOf(dir)).toMatchObject({ a: 'base\nT1\n', 'tasks.md': list(2, { done: 1 }) });
  });

  it.each([
    ['removes all of it', 'echo base > a; rm new', [], 'all its changes (a, new)'],
    ['removes all of it, once committed', 'echo base > a; rm new', ['--commit'], 'all its changes (a, new)'],
    ['cleans its new files', 'git clean -fdq', [], 'its changes to new'],
  ])('but not its tick, and %s, the summary says so', async (_, wipe, flags, what) => {
    const { dir, run } = unattended(list(2), { files, coder: doing(`${APPEND}; echo new > new`, wipe) });
    const { status, stdout } = await run(...flags);
    expect([status, read(dir, 'tasks.md')]).toEqual([0, list(2, { done: 2 })]);
    expect(warnings(stdout)).toEqual([
      expect.stringContaining(`T1 stays ticked, but later work removed ${what}.`),
    ]);
    restore(dir, stdout);
    expect(filesOf(dir)).toMatchObject({ a: 'base\nT1\n', new: 'new\n' });
  });

  it('in a run of the library that has no recording, the run stops', async () => {
    const cwd = repository({ ...files, 'tasks.md': list(2) });
    const runner = ({ taskId }) =>
      defer(() => {
        sh(cwd, taskId === 'T1' ? 'echo T1 >> a' : 'git checkout -q .');
        return of({ kind: 'session_end' as const, output: 'done' });
      });
    const running = codingWorkflow.create({ tasksPath: 'tasks.md', review: false }, { cwd, runner }).run();
    await expect(running).rejects.toMatchObject({ code: 'WORK_LOST' });
  });
});

it('stops parallel tasks when the user takes out merged work', async () => {
  const checkout =
    'until grep -q x "$(cat "$OUT/dir")/tasks.md"; do sleep 0.02; done; git -C "$(cat "$OUT/dir")" checkout -q .';
  const tasks = list(2, { tag: '[P] ' });
  const { dir, out, run, resume } = unattended(tasks, {
    files,
    coder: doing(APPEND, `${checkout}; echo 2 > two`),
  });
  write(out, { dir });
  const { status, stderr } = await run('--parallel', '2');
  expect([status, read(dir, 'tasks.md')]).toEqual([1, tasks]);
  restore(dir, stderr);
  expect((await resume()).status).toBe(0);
  expect(filesOf(dir)).toMatchObject({
    a: 'base\nT1\n',
    two: '2\n',
    'tasks.md': list(2, { done: 2, tag: '[P] ' }),
  });
});

it('raises no alarm when later work builds on, moves or formats earlier work, unticks it, or amends its commit', async () => {
  const coder = doing(
    `${APPEND}; printf 'one\\ntwo\\n' > new`,
    `${APPEND}; mv new moved; git checkout -q HEAD~ -- tasks.md; git reset -q`,
    "sed -i 's/^/  /' a moved; git commit -q --amend -m Amended",
  );
  const { dir, run } = unattended(list(3), { files, coder });
  const { status, stdout } = await run('--commit');
  expect([status, warnings(stdout), read(dir, 'tasks.md')]).toEqual([0, [], list(3, { done: 3 })]);
});

it('runs in a repository under the virtual clock, with no git', async () => {
  const cwd = repository({ 'tasks.md': list(1) });
  const runner = fakeRunner({ Coder: 'done' });
  const harness = codingWorkflow.create({ tasksPath: 'tasks.md', review: false }, { cwd, runner });
  await expectRun(harness, 'task').toBe('(sc|)', { s: 'task:start', c: 'task:complete' });
});

describe("a task's own work", () => {
  it.each([
    ['all', 'git checkout -q .; git clean -fq'],
    ['part', 'git checkout -q .'],
  ])('is done again, and checked again, if %s of it went before a resume', async (_, wipe) => {
    const project = unattended(list(1), { files, coder: `${APPEND}; echo new > new` });
    await project.run(
      '--commit',
      '--retries',
      '0',
      '--check',
      'echo check >> "$OUT/calls"',
      '--max-calls',
      '1',
    );
    sh(project.dir, wipe);
    collectGarbage(project.dir);

    expect((await project.resume('--max-calls', '9')).status).toBe(0);
    expect(project.calls().slice(-3)).toEqual(['Coder T1', 'check', 'Reviewer T1']);
    expect(shown(project.dir)).toEqual(['T1 thing', 'M\ta', 'A\tnew', 'M\ttasks.md']);
  });

  it('is reused if a check has rewritten it, and the user has added to it', async () => {
    const { dir, run, resume, calls } = unattended(list(1), { files, coder: APPEND });
    await run('--check', 'sed -i s/T1/formatted/ a', '--max-calls', '1');
    sh(dir, 'echo mine >> a');
    expect([(await resume('--max-calls', '9')).status, calls()]).toEqual([0, ['Coder T1', 'Reviewer T1']]);
  });

  it.each([[[]], [['--parallel', '2']]])(
    'does not pass once its Reviewer has stashed it, with %j',
    async (flags) => {
      const tasks = list(1, { tag: '[P] ' });
      const { dir, run } = unattended(tasks, { files, coder: APPEND, reviewer: `git stash -q; ${PASS}` });
      const { status, stderr } = await run('--retries', '0', ...flags);
      expect([status, read(dir, 'tasks.md')]).toEqual([1, tasks]);
      expect(stderr).toContain("The task's changes to a are no longer in the files");
    },
  );

  it('is checked and reviewed again, and not coded, if the user has rewritten it', async () => {
    const { dir, run, resume, calls } = unattended(list(1), { files, coder: APPEND });
    await run('--check', 'echo check >> "$OUT/calls"', '--max-calls', '1');
    sh(dir, 'sed -i s/T1/better/ a');
    expect([(await resume('--max-calls', '9')).status, read(dir, 'a')]).toEqual([0, 'base\nbetter\n']);
    expect(calls()).toEqual(['Coder T1', 'check', 'Reviewer T1', 'check', 'Reviewer T1']);
  });

  it.each([
    ['does not pass once its Reviewer has cleaned its new file', APPEND, 'git clean -fq', ':', 1],
    ['does not pass once a check has stashed its edits', APPEND, ':', 'git stash -q', 1],
    ['passes when a check deletes a stray file', APPEND, ':', 'rm new', 0],
    ['passes when a check undoes an edit of white space', 'echo >> a', ':', 'git checkout -q a', 0],
  ])('%s', async (_, edit, review, check, status) => {
    const { run } = unattended(list(1), {
      files,
      coder: `${edit}; echo new > new`,
      reviewer: `${review}; ${PASS}`,
    });
    expect((await run('--retries', '0', '--check', check)).status).toBe(status);
  });

  it('is done again if its merge went before the tick', async () => {
    const { dir, run, calls } = unattended(list(1, { tag: '[P] ' }), { files, coder: APPEND });
    const check = `[ "$PWD" != '${dir}' ] || ${once('git checkout -q .')}`;
    expect((await run('--parallel', '2', '--check', check, ...CHECK_AFTER_MERGE)).status).toBe(0);
    expect([read(dir, 'a'), calls().length]).toEqual(['base\nT1\n', 4]);
  });

  it('gets no commit if it went after a hook refused its message', async () => {
    const { dir, run, resume } = unattended(list(1), { files, coder: APPEND });
    hook(dir, 'commit-msg', 'exit 1');
    await run('--commit');
    sh(dir, 'rm .git/hooks/commit-msg; git checkout -q a');
    const { status, stderr } = await resume();
    expect([status, read(dir, 'tasks.md'), shown(dir)[0]]).toEqual([2, list(1), 'Add the agent']);
    restore(dir, stderr);
    expect([(await resume()).status, shown(dir)]).toEqual([0, ['T1 thing', 'M\ta', 'M\ttasks.md']]);
  });
});
