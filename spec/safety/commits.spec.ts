import { filesOf, read } from '../support/exec';
import { wrappedGit } from '../support/faultyGit';
import { git, repository, write } from '../support/folders';
import { HANG_ONCE, unattended } from '../support/unattended';
import { doing, hook, list, once, sh, shown, warnings } from './project';

const LINES = 'a\nb\nc\nd\ne\nf\ng\nh\n';
const P = { tag: '[P] ' };
const MODES = [[[]], [['--parallel', '2']]];

describe('a file that git ignored', () => {
  const SECRET = 'sk-secret';
  const files = { '.gitignore': '.env\nconfig/\n' };
  const secrets = { '.env': `${SECRET}\n`, 'config/key': `${SECRET}\n` };
  const expectNoLeak = (dir) =>
    expect(sh(dir, `git cat-file --batch-all-objects --batch | grep -rls ${SECRET} - .harness || :`)).toBe(
      '',
    );

  it.each(MODES)('enters no commit, object or journal when a task un-ignores it, with %j', async (flags) => {
    const coder = doing(
      ': > .gitignore; mkdir -p config; echo 1 > config/example',
      'echo more >> .env; echo 2 > two',
    );
    const { dir, run } = unattended(`${list(1, P)}- [ ] T2 thing\n`, { files, coder });
    write(dir, secrets);
    const { stdout } = await run('--commit', '--setup', `cp '${dir}/.env' .`, ...flags);
    expect(shown(dir, 'HEAD~')).toEqual(['T1 thing', 'M\t.gitignore', 'A\tconfig/example', 'M\ttasks.md']);
    expect(shown(dir)).toEqual(['T2 thing', 'M\ttasks.md', 'A\ttwo']);
    expect(warnings(stdout)[0]).toMatch(/No longer ignored.*: \.env, config\/key$/);
    expectNoLeak(dir);
  });

  it('stays out after a kill and a resume', async () => {
    const project = unattended(list(1), { files, coder: `: > .gitignore; ${HANG_ONCE}; echo more >> .env` });
    write(project.dir, secrets);
    (await project.runUntilWaiting('--commit')).child.kill('SIGKILL');
    expect([(await project.resume()).status, shown(project.dir)]).toEqual([
      0,
      ['T1 thing', 'M\t.gitignore', 'M\ttasks.md'],
    ]);
    expectNoLeak(project.dir);
  });

  it('stays out when a task renames the folder that its rule names', async () => {
    const { dir, run } = unattended(list(1), {
      files: { '.gitignore': 'app/.env\napp/config/', 'app/main': '1' },
      coder: 'git mv app server',
    });
    write(`${dir}/app`, secrets);
    await run('--commit');
    expect(shown(dir)).toEqual(['T1 thing', 'D\tapp/main', 'A\tserver/main', 'M\ttasks.md']);
    expectNoLeak(dir);
  });

  it('stays out if it is the task list', async () => {
    const { dir, run } = unattended(list(1), {
      files: { '.gitignore': 'tasks.md' },
      coder: ': > .gitignore',
    });
    await run('--commit');
    expect(shown(dir)).toEqual(['T1 thing', 'M\t.gitignore']);
  });

  it('stays out in a folder that is too large to list', async () => {
    const { dir, run } = unattended(list(1), { files, coder: ': > .gitignore' });
    write(dir, Object.fromEntries(Array.from({ length: 1100 }, (_, i) => [`config/${i}`, SECRET])));
    await run('--commit');
    expect(shown(dir)).toEqual(['T1 thing', 'M\t.gitignore', 'M\ttasks.md']);
    expectNoLeak(dir);
  });

  it.each(MODES)(
    'is committed if the task wrote it itself, and then un-ignored it, with %j',
    async (flags) => {
      const coder = '[ ! -e config/own ] || : > .gitignore; mkdir -p config; echo 1 > config/own';
      const { dir, run } = unattended(list(1, P), { files, coder });
      await run('--commit', '--check', '[ ! -s .gitignore ]', ...flags);
      expect(shown(dir)).toEqual(['T1 thing', 'M\t.gitignore', 'A\tconfig/own', 'M\ttasks.md']);
    },
  );
});

it("commits no file of the user's that a task has come to ignore, on resume either", async () => {
  const { dir, run, resume } = unattended(list(1), { coder: 'printf "notes\\nout\\n" > .gitignore' });
  write(dir, { notes: 'mine' });
  await run('--commit', '--max-calls', '1');
  const { stdout } = await resume('--max-calls', '9');
  expect([shown(dir), warnings(stdout)]).toEqual([['T1 thing', 'A\t.gitignore', 'M\ttasks.md'], []]);
});

describe('an unfinished git operation', () => {
  function diverged(tasks, coder) {
    const project = unattended(tasks, { files: { a: 'base\n' }, coder });
    sh(project.dir, 'git checkout -qb side; echo side > a; git commit -qam Side; git checkout -q main');
    sh(project.dir, 'echo 1 > a; git commit -qam One; echo 2 > a; git commit -qam Two');
    write(project.out, { dir: project.dir });
    return project;
  }

  it.each([
    ['a merge', 'git merge side', 'git merge --abort'],
    ['a rebase', 'git rebase side', 'git rebase --abort'],
    ['a cherry-pick', 'git cherry-pick side', 'git cherry-pick --abort'],
    ['a revert', 'git revert --no-edit HEAD~', 'git revert --abort'],
    ['`git am`', 'git format-patch -1 --stdout side | git am', 'git am --abort'],
    ['a bisect', 'git bisect start', 'git bisect reset'],
  ])(
    'such as %s, begun during the run, gets no merge and no commit until it is over',
    async (name, begin, end) => {
      const tasks = list(1, P);
      const { dir, run, resume, calls } = diverged(
        tasks,
        `echo 1 > one; cd "$(cat "$OUT/dir")"; ${begin} || :`,
      );
      const refusal = expect.stringContaining(`Cannot commit while ${name} is in progress`);
      expect(await run('--commit', '--parallel', '2')).toMatchObject({ status: 1, stderr: refusal });
      expect(await resume()).toMatchObject({ status: 2, stderr: refusal });
      expect([read(dir, 'tasks.md'), filesOf(dir).one]).toEqual([tasks, undefined]);

      sh(dir, end);
      expect([(await resume()).status, calls().length]).toEqual([0, 2]);
      expect([shown(dir), shown(dir, 'HEAD~')[0]]).toEqual([['T1 thing', 'A\tone', 'M\ttasks.md'], 'Two']);
    },
  );

  it('that the user concludes stays their commit, when the task worked in their folder', async () => {
    const { dir, run, resume } = diverged(list(1), 'echo 1 > one; git merge side || :');
    expect((await run('--commit')).status).toBe(1);
    sh(dir, 'echo both > a; git commit -qam Merged');
    expect([(await resume()).status, shown(dir)]).toEqual([0, ['T1 thing', 'A\tone', 'M\ttasks.md']]);
    expect(git(dir, 'status', '--porcelain')).toBe('');
  });
});

describe('after a hook has refused', () => {
  it.each(MODES)(
    "the resume commits the mended content, and not the user's own lines, with %j",
    async (flags) => {
      const { dir, run, resume } = unattended(list(1, P), {
        files: { f: LINES },
        coder: 'echo BAD >> f; echo BAD > new',
      });
      write(dir, { f: `mine\n${LINES}` });
      hook(dir, 'pre-commit', '! git grep -q --cached BAD -- f new');
      expect((await run('--commit', '--retries', '0', ...flags)).status).toBe(1);
      sh(dir, 'sed -i s/BAD/good/ f new');

      expect((await resume()).status).toBe(0);
      expect(git(dir, 'show', 'HEAD:f', 'HEAD:new')).toBe(`${LINES}good\ngood\n`);
      expect([read(dir, 'f'), git(dir, 'status', '--porcelain')]).toEqual([`mine\n${LINES}good\n`, ' M f\n']);
    },
  );

  it('no other task is merged over the changes that wait', async () => {
    const coder = doing('echo 1 > one', 'until [ -e "$OUT/once" ]; do sleep 0.02; done; echo 2 > two');
    const { dir, run, resume, calls } = unattended(list(2, P), { coder });
    hook(dir, 'pre-commit', once('exit 1'));
    await run('--commit', '--parallel', '2', '--retries', '0');
    expect([(await resume()).status, calls().length]).toEqual([0, 4]);
    expect(git(dir, 'show', 'HEAD~:tasks.md')).toBe(list(2, { ...P, done: 1 }));
    expect([shown(dir, 'HEAD~')[1], shown(dir)[2]]).toEqual(['A\tone', 'A\ttwo']);
  });
});

it('commits no later edit when the run was killed just after its commit', async () => {
  const project = unattended(list(1));
  hook(project.dir, 'post-commit', HANG_ONCE);
  (await project.runUntilWaiting('--commit')).child.kill('SIGKILL');
  sh(project.dir, 'echo mine >> T1.txt');
  expect([(await project.resume()).status, git(project.dir, 'status', '--porcelain')]).toEqual([
    0,
    ' M T1.txt\n',
  ]);
});

describe('a new submodule', () => {
  const add = () => `git -c protocol.file.allow=always submodule -q add '${repository({ s: '1\n' })}' sub`;
  const modeOf = (dir, commit) => git(dir, 'ls-tree', commit, 'sub').slice(0, 6);

  it('is committed as a submodule, stays one when its files are edited, and can be removed', async () => {
    const coder = doing(add(), 'echo 2 >> sub/s', 'git rm -qf sub');
    const { dir, run } = unattended(list(3), { coder });
    expect((await run('--commit')).status).toBe(0);
    expect(['HEAD~2', 'HEAD~', 'HEAD'].map((commit) => modeOf(dir, commit))).toEqual([
      '160000',
      '160000',
      '',
    ]);
    expect(git(dir, 'status', '--porcelain')).toBe('');
  });

  it('is committed as one by a resume', async () => {
    const { dir, run, resume } = unattended(list(1), { coder: add() });
    await run('--commit', '--max-calls', '1');
    const { stdout } = await resume('--max-calls', '9');
    expect([modeOf(dir, 'HEAD'), git(dir, 'status', '--porcelain')]).toEqual(['160000', '']);
    expect(stdout).not.toContain('done again');
  });

  it('fails a task in a worktree, with no offer to resume', async () => {
    const { dir, run } = unattended(list(1, P), { coder: add() });
    const { status, stderr } = await run('--commit', '--parallel', '2');
    expect([status, git(dir, 'status', '--porcelain'), shown(dir)[0]]).toEqual([1, '', 'Add the agent']);
    expect(stderr).toContain('this task has no [P]');
    expect(stderr).not.toContain('harness resume');
  });
});

it.each([
  [
    'was there before',
    'git sparse-checkout init --cone; git sparse-checkout set .ko',
    ':',
    ['--parallel', '2'],
  ],
  ['the task makes', ':', 'git sparse-checkout init --cone; git sparse-checkout set .ko', []],
])('commits no deletion for a sparse checkout that %s', async (_, before, during, flags) => {
  const coder = `${during}; [ ! -e lib/kept ] && echo 1 > one`;
  const { dir, run } = unattended(list(1, P), { files: { 'lib/kept': 'kept\n' }, coder });
  sh(dir, before);
  const { stdout } = await run('--commit', ...flags);
  expect([shown(dir), warnings(stdout)]).toEqual([['T1 thing', 'A\tone', 'M\ttasks.md'], []]);
});

it('commits a link that has replaced a folder', async () => {
  const { dir, run } = unattended(list(1), {
    files: { 'd/f': '1', 'e/f': '2' },
    coder: 'rm -r d; ln -s e d',
  });
  await run('--commit');
  expect(shown(dir)).toEqual(['T1 thing', 'A\td', 'D\td/f', 'M\ttasks.md']);
});

it('commits nothing that another program writes while a box is ticked', async () => {
  const { dir, env, run } = unattended(list(1, P));
  env.PATH = wrappedGit(`! grep -q x '${dir}/tasks.md' || echo 1 > '${dir}/other'; exec git "$@"`);
  await run('--commit', '--parallel', '2');
  expect([shown(dir), read(dir, 'other')]).toEqual([['T1 thing', 'A\tT1.txt', 'M\ttasks.md'], '1\n']);
});

it("leaves out the user's lines of a file that was committed with CRLF, under autocrlf", async () => {
  const lines = LINES.replaceAll('\n', '\r\n');
  const { dir, run } = unattended(list(1), { files: { f: lines }, coder: "printf 'task\\r\\n' >> f" });
  git(dir, 'config', 'core.autocrlf', 'true');
  write(dir, { f: `mine\r\n${lines}` });
  await run('--commit');
  expect(git(dir, 'show', 'HEAD:f')).toBe(`${lines}task\r\n`);
});

it("commits each task's lines in a file with the user's edits, though a hook hides it from the index", async () => {
  const files = { a: '1\n2\n3\n4\n5\n6\n' };
  const { dir, run } = unattended(list(2), { files, coder: 'echo $KO_TASK_ID >> a' });
  write(dir, { a: `mine\n${files.a}` });
  hook(dir, 'pre-commit', 'git update-index --assume-unchanged a');
  await run('--commit', '--no-review');
  expect(git(dir, 'show', 'HEAD:a')).toBe(`${files.a}T1\nT2\n`);
});
