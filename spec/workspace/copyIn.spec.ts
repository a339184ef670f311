import { chmodSync, existsSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { changedFileNames } from '../../src/git/splitPatch';
import { Project } from '../../src/workspace/Project';
import { assertCopyable } from '../../src/workspace/copyIgnored';
import { Worktree } from '../../src/workspace/Worktree';
import { outcomeOf } from '../agents/scripted';
import { sh } from '../git/files';
import { read } from '../support/exec';
import { folder, git, repository, write } from '../support/folders';

function project(files = {}) {
  const cwd = repository({ '.gitignore': '.env\n/data\n', ...files });
  write(cwd, { '.env': 'SECRET', 'data/deep/key': 'SECRET KEY' });
  return cwd;
}

/** Gives `body` a worktree into which `paths` were copied. `before` is an earlier task's work. */
async function withCopies(cwd, paths, body, before = () => undefined) {
  const run = async () => {
    await Project.current().take();
    before();
    const worktree = new Worktree(await Project.current().open());
    try {
      await worktree.startFrom(await Project.current().take());
      await worktree.copyIn(paths);
      await worktree.setUp('true');
      await body(worktree);
    } finally {
      await worktree.remove();
    }
  };
  const { error } = await outcomeOf(run, { cwd });
  if (error) throw error;
}

it("copies files and folders with their modes, relative to the run's directory", async () => {
  const top = project({ 'app/file': '' });
  write(top, { 'app/new ü/.env': 'inner' });
  const modes = { '.env': 0o600, 'data/deep': 0o750, 'data/deep/key': 0o755 };
  for (const [path, mode] of Object.entries(modes)) chmodSync(join(top, path), mode);
  await withCopies(join(top, 'app'), ['new ü/.env', '../.env', '../data/', '../.env', 'gone'], (worktree) => {
    expect([read(worktree.cwd, 'new ü/.env'), read(worktree.top, 'data/deep/key')]).toEqual([
      'inner',
      'SECRET KEY',
    ]);
    for (const [path, mode] of Object.entries(modes))
      expect(statSync(join(worktree.top, path)).mode & 0o777).toBe(mode);
  });
});

it.each([
  ['edits them', 'echo more >> .env; echo SECRET > data/new', []],
  ['un-ignores them', ': > .gitignore; git add -A', ['.gitignore']],
  ['moves them', 'mv .env env; mv data/deep/key key; mv data other', []],
  ['deletes them', 'rm -r .env data', []],
])('keeps the copies out of the patch when the task %s', async (_, line, changed) => {
  const cwd = project();
  await withCopies(cwd, ['.env', 'data'], async (worktree) => {
    sh(worktree.cwd, `${line}; touch made`);
    expect(changedFileNames(await worktree.changes())).toEqual([...changed, 'made']);
  });
  expect(read(cwd, '.env')).toBe('SECRET');
});

it('still merges changes to tracked files, and copies what an ignored folder holds beside them', async () => {
  const cwd = project({ file: '' });
  write(cwd, { 'data/tracked': '' });
  git(cwd, 'add', '-f', 'data/tracked');
  await withCopies(cwd, ['file', 'data'], async (worktree) => {
    expect(read(worktree.cwd, 'data/deep/key')).toBe('SECRET KEY');
    write(worktree.cwd, { file: 'new', 'data/tracked': 'new' });
    expect(changedFileNames(await worktree.changes())).toEqual(['data/tracked', 'file']);
  });
});

it('copies what an earlier task un-ignored', async () => {
  const cwd = project();
  const look = async (worktree) => {
    expect([read(worktree.cwd, '.env'), read(worktree.cwd, 'data/deep/key')]).toEqual([
      'SECRET',
      'SECRET KEY',
    ]);
    expect(await worktree.changes()).toBe('');
  };
  await withCopies(cwd, ['.env', 'data'], look, () => void write(cwd, { '.gitignore': '' }));
});

it('lets no edit reach an original through a link', async () => {
  const [cwd, out] = [project({ 'pkg/index': 'mine' }), folder({ env: 'mine', 'dir/file': 'mine' })];
  sh(
    cwd,
    `ln -sf ${out}/env .env; cd data; ln -s ${out}/dir out; ln -s ${cwd}/data/deep/key key; ln -s ../pkg pkg`,
  );
  sh(cwd, `ln -s nowhere data/broken; ln -s . ${out}/dir/loop; mkfifo data/pipe`);
  await withCopies(cwd, ['.env', 'data'], ({ cwd: dir }) => {
    expect([read(dir, '.env'), read(dir, 'data/out/file')]).toEqual(['mine', 'mine']);
    expect(realpathSync(join(dir, 'data/key'))).toBe(join(dir, 'data/deep/key'));
    expect(realpathSync(join(dir, 'data/pkg'))).toBe(join(dir, 'pkg'));
    expect(existsSync(join(dir, 'data/pipe'))).toBe(false);
    write(dir, { '.env': '', 'data/out/file': '', 'data/key': '', 'data/pkg/index': '' });
  });
  const originals = ['.env', 'data/out/file', 'data/key', 'pkg/index'].map((path) => read(cwd, path));
  expect(originals).toEqual(['mine', 'mine', 'SECRET KEY', 'mine']);
});

it('suggests --copy for a file that a command lacked, and --setup for a folder', async () => {
  await withCopies(project(), [], async (worktree) => {
    expect(await worktree.explainFailure('cannot open .env')).toMatch(
      /: \.env\. Use --copy .* --copy \.env\.$/,
    );
    expect(await worktree.explainFailure('cannot open data')).toMatch(/: data\/\. Use --setup [^.]*\.$/);
  });
});

describe('assertCopyable', () => {
  const [top, out] = [project({ 'app/file': '' }), folder({ file: '' })];
  const cwd = join(top, 'app');
  sh(cwd, `ln -s ${out} out`);

  it('accepts any path in the repository', () => {
    expect(() => assertCopyable(cwd, ['file', '../.env', join(top, 'data'), 'out'])).not.toThrow();
  });

  it.each([
    ['a missing path', '.env', /no such file.*Create it/],
    ['an empty path', '', /no such file/],
    ['a path outside', join(out, 'file'), /outside the repository.*--setup/],
    ['a path through a link to the outside', 'out/file', /outside the repository/],
  ])('refuses %s', (_, path, message) => {
    expect(() => assertCopyable(cwd, [path])).toThrow(
      expect.objectContaining({ code: 'INVALID_USAGE', message: expect.stringMatching(message) }),
    );
  });
});
