import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { applyPatch } from '../../src/git/applyPatch';
import { openSnapshots } from '../../src/git/openSnapshots';
import { until } from '../support/exec';
import { folder, git, repository } from '../support/folders';
import { contents, copyOf, patchOf, pathsIn, sh, withEnv } from './files';

const FILES = { a: 'a\n', 'd/b': 'b\n', large: 'x'.repeat(2 ** 21) };
const PERSISTENT = { persistent: true };

/** Takes a snapshot, and gives a shell in which `ours` is git with the private index. */
async function watch(dir) {
  const TMPDIR = folder();
  const { snapshots } = await withEnv({ TMPDIR }, () => openSnapshots(dir, [], PERSISTENT));
  const gitDir = join(TMPDIR, readdirSync(TMPDIR)[0]);
  const prelude = `index='${gitDir}/index'; ours() { GIT_INDEX_FILE=$index git "$@"; }`;
  return { snapshots, first: await snapshots.take(), run: (script) => sh(dir, `${prelude}; ${script}`) };
}

describe('a snapshot from a spoiled index', () => {
  const hide = (path) => `ours update-index --assume-unchanged ${path}`;
  const plant = (path) =>
    `ours update-index --add --cacheinfo 100644,$(echo planted | git hash-object -w --stdin),${path}; ${hide(path)}`;

  it.each([
    ['misses an edit', `${hide('a')}; echo new > a`, 'a'],
    [
      'misses an edit of the same size to a large file',
      `${hide('large')}; tr x y < large > t; mv t large`,
      'large',
    ],
    ['misses a run bit', `${hide('a')}; chmod +x a`, 'a'],
    ['misses a deletion', `${hide('d/b')}; rm d/b`, 'd/b'],
    ['has other bytes for a file that nobody touched', `${plant('a')}; touch new`, 'a'],
    ['has a file that never was', `${plant('ghost')}; touch new`, 'ghost'],
    ['has lost a file that is now ignored', 'echo a > .gitignore; rm "$index"', 'a'],
  ])('is refused when it %s, and the disk still gives the work', async (_, spoil, path) => {
    const dir = repository(FILES);
    const copy = copyOf(dir);
    const { snapshots, first, run } = await watch(dir);
    run(spoil);
    await expect(snapshots.take()).rejects.toMatchObject({
      code: 'SNAPSHOT_MISMATCH',
      message: expect.stringContaining(`is wrong about ${path}, so`),
    });
    await applyPatch(copy, await snapshots.diff(first, await snapshots.takeWithoutIndex(first)));
    expect(contents(copy)).toEqual(contents(dir));
  });

  it('is refused when it has lost a submodule', async () => {
    const dir = repository(FILES);
    git(dir, '-c', 'protocol.file.allow=always', 'submodule', 'add', repository({ x: 'x' }), 'lib');
    const { snapshots, run } = await watch(dir);
    run('rm "$index"');
    await expect(snapshots.take()).rejects.toThrow('is wrong about lib, lib/x, so');
  });
});

it('refuses a snapshot that lacks a file which git will not add', async () => {
  const { snapshots, run } = await watch(repository(FILES));
  run('git init -q nested; mkdir nested/.GIT; echo x > nested/.GIT/work');
  await expect(snapshots.take()).rejects.toThrow('is wrong about nested/.GIT/work, so');
});

it('takes the snapshot that `git add` would, with an index that git cannot read', async () => {
  const dir = repository({ ...FILES, '.gitignore': '*.log\n', empty: '' });
  const { snapshots, first, run } = await watch(dir);
  run(
    `echo junk > "$index"; mv d 'e f'; ln -s 'e f' d; rm a; mkdir -p a/b; : > a/b/é; chmod +x empty; echo x > x.log`,
  );
  const tree = await snapshots.takeWithoutIndex(first);
  git(dir, 'add', '-A');
  expect(`${tree}\n`).toBe(git(dir, 'write-tree'));
});

describe('a sound snapshot is not refused', () => {
  it.each([
    [
      'what outer rules ignore in a nested repository',
      '',
      "echo '*.log' > .gitignore; git init -q n; touch n/x n/x.log",
      ['.gitignore', 'n/x'],
    ],
    ['a file that becomes ignored', 'touch mine', 'echo mine > .gitignore', ['.gitignore']],
    ['a named pipe', '', 'mkfifo pipe; touch new', ['new']],
    [
      'work in a submodule',
      'git init -q lib; git -C lib -c user.name=S -c user.email=s@example.invalid commit -q --allow-empty -m x; git add lib',
      'touch lib/x new',
      ['new'],
    ],
    [
      'a name in another case, under core.ignorecase',
      'git config core.ignorecase true',
      'touch A new',
      ['new'],
    ],
    [
      'line ends that the index has forgotten',
      'rm a; git -c core.autocrlf=true checkout a; touch -t 202001010000 a; git -c core.autocrlf=true add a',
      'touch new',
      ['new'],
    ],
  ])('for %s', async (_, setUp, edit, paths) => {
    const dir = repository(FILES);
    sh(dir, setUp);
    expect(pathsIn(await patchOf(dir, () => sh(dir, edit), PERSISTENT))).toEqual(paths);
  });

  it('for an edit that git cannot see in the times of a file', async () => {
    const dir = repository(FILES);
    sh(dir, 'touch -t 202001010000 a; git add a');
    const { snapshots, first, run } = await watch(dir);
    // With this setting git overlooks the edit, as it does a write to a memory-mapped file.
    run(
      'git config --file "${index%index}config" core.trustctime false; echo b > a; touch -t 202001010000 a',
    );
    expect(await snapshots.diff(first, await snapshots.take())).toContain('\n-a\n+b\n');
  });

  it("when a link takes the place of an excluded file's folder", async () => {
    const dir = repository(FILES);
    const { snapshots } = await openSnapshots(dir, [join(dir, 'd/b')], PERSISTENT);
    const first = await snapshots.take();
    sh(dir, 'mv d e; ln -s e d');
    expect(pathsIn(await snapshots.diff(first, await snapshots.take()))).toEqual(['d', 'd/b', 'e/b']);
    await snapshots.close();
  });

  it('while another program keeps writing a file', async () => {
    const dir = repository(FILES);
    const { snapshots, first, run } = await watch(dir);
    const writer = spawn('sh', ['-c', 'while :; do echo line >> log; sleep 0.001; done'], { cwd: dir });
    try {
      await until(() => existsSync(join(dir, 'log')));
      run('echo new > a');
      for (let i = 0; i < 10; i++)
        expect(pathsIn(await snapshots.diff(first, await snapshots.take()))).toEqual(['a', 'log']);
    } finally {
      writer.kill();
      await once(writer, 'close');
    }
  });
});
