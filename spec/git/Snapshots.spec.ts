import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { applyPatch } from '../../src/git/applyPatch';
import { openSnapshots } from '../../src/git/openSnapshots';
import { folder, git, repository, write } from '../support/folders';
import { contents, copyOf, patchOf, pathsIn, sh, withEnv } from './files';

/** Edits `dir`, and expects the patch to do the same to a copy, however often it is applied. */
async function replaysWith(options, dir, edit) {
  const copy = copyOf(dir);
  const patch = await patchOf(
    dir,
    () => (typeof edit === 'string' ? sh(dir, edit) : write(dir, edit)),
    options,
  );
  expect(contents(copy)).not.toEqual(contents(dir));
  for (let i = 0; i < 2; i++) {
    await applyPatch(copy, patch);
    expect(contents(copy)).toEqual(contents(dir));
  }
  return patch;
}

const start = { a: 'one\ntwo\n', 'd/b': 'b\n', empty: '', bin: Buffer.from([0, 1, 2, 255]) };
// Files older than the index are the ones that git trusts without reading.
const age = 'find . -name .git -prune -o -type f -exec touch -t 202001010000 {} +; git add -A';

describe.each([
  ['snapshots for a recording', {}],
  ['confirmed snapshots', { persistent: true }],
])('a patch between %s', (_, options) => {
  const replays = (dir, edit) => replaysWith(options, dir, edit);

  it.each([
    ['text with no last newline', "printf 'one\\n2 \\t' > a"],
    ['binary files', "printf '\\0\\377' >> bin; printf '\\0' > new"],
    ['renames and deletions', 'mv a d/moved; rm bin'],
    ['run bits', 'chmod +x a empty; echo x > new; chmod +x new'],
    ['empty files', ': > a; : > new; rm empty'],
    ['links', 'ln -s nowhere l; rm a; ln -s d/b a'],
    ['a folder and a file that swap kinds', 'rm -r a d; mkdir a; echo x > a/x; echo y > d'],
    ['a folder that becomes a link', 'mv d e; ln -s e d'],
    ['lines that look like a patch', { a: 'x\rdiff --git a/q b/q\n\u2028diff --git a/r b/r\n--- a\n' }],
    ['a BOM, CRLF and a late NUL', { a: `\ufeffone\r\n${'x'.repeat(9000)}\0\r\n` }],
    ['odd names', { 'a b/c b/d ': '1', 'q"\\\t\n': '2', 'é😀': '3', '-x': '', ':(top)*': '5' }],
    ['nested repositories', 'git init -q n; git init -q n/m; git init -q o; echo x > n/m/x'],
    ['edits that the agent committed', 'echo x > a; git commit -qam x'],
  ])('holds %s', async (_, edit) => {
    await replays(repository(start), edit);
  });

  (process.platform === 'linux' ? it : it.skip)('holds names and links that are not UTF-8', async () => {
    await replays(repository(start), `n=$(printf 'caf\\351'); echo x > "$n"; ln -s "$n" l`);
  });

  it('puts text that is not UTF-8 in binary form, and keeps the rest readable', async () => {
    const dir = repository({ a: 'a\n', old: Buffer.from('caf\xe9\n1\n', 'latin1'), z: 'z\n' });
    const patch = await replays(dir, { a: 'é\n', old: Buffer.from('caf\xe9\n2\n', 'latin1'), z: 'ü\n' });
    expect(patch).toMatch(/\+é\n[^]*GIT binary patch[^]*\+ü\n/);
  });

  it.each([
    ['autocrlf', 'git config core.autocrlf true; git config core.safecrlf true'],
    ['eol', "echo '* text eol=crlf' > .gitattributes"],
    ['a nested eol', "echo 'b eol=crlf' > d/.gitattributes"],
    ['ident', "echo '* ident' > .git/info/attributes"],
    ['an encoding', "echo 'b working-tree-encoding=UTF-16LE' > .gitattributes"],
    [
      'a filter',
      "git config filter.f.clean 'tr B b'; git config filter.f.smudge 'tr b B'; echo 'b filter=f' > .gitattributes",
    ],
  ])('holds the bytes on disk under %s', async (_, setUp) => {
    const dir = repository({ 'd/b': 'b $Id$\nb\n' });
    sh(dir, `${setUp}; rm d/b; git checkout -q d/b; touch -t 202001010000 d/b; git add d/b`);
    expect(contents(dir)['d/b']).not.toBe('file b $Id$\nb\n');
    await replays(dir, "printf 'x\\r\\ny\\n' >> d/b; printf 'x\\r\\ny\\n' > new");
  });

  it.each([
    ['assume-unchanged', 'git update-index --assume-unchanged a'],
    ['skip-worktree', 'git update-index --skip-worktree a'],
    ['a split index', 'git config core.splitIndex true; git update-index --split-index'],
    ['feature.manyFiles', 'git config feature.manyFiles true; rm .git/index; git add -A'],
    ['a sparse index', 'git sparse-checkout init --cone --sparse-index; git sparse-checkout set other'],
    ['intent to add', 'echo n > n; git add -N n'],
    ['uncommitted work', 'echo staged > a; git add a; echo more >> a; echo n > n'],
    ['tracked files that are ignored', "printf 'a\\n' > .gitignore"],
    ['no commit', 'rm -rf .git; git init -q'],
    ['SHA-256', 'rm -rf .git; git init -q --object-format=sha256; git add -A'],
    [
      'a conflict',
      'git checkout -qb x; echo x > a; git commit -qam x; git checkout -q main; echo y > a; git commit -qam y; git merge x || :',
    ],
  ])('is right in a repository with %s', async (_, setUp) => {
    const dir = repository(start);
    sh(dir, `${age}; ${setUp}`);
    await replays(dir, 'mkdir -p d; for f in a n d/b bin; do echo edit >> $f; done');
  });

  it('sees edits of the same size within one tick', async () => {
    const dir = repository({ a: '0' });
    for (let i = 1; i < 6; i++) {
      git(dir, 'add', 'a');
      expect(await patchOf(dir, () => write(dir, { a: `${i}` }), options)).toMatch(`\n+${i}\n`);
    }
  });

  it('sees an edit made in the tick of the index, long after', async () => {
    const dir = repository();
    sh(dir, 'echo 0 > a; touch -t 202001010000 a; git add a; echo 1 > a; touch -t 202001010000 a .git/index');
    await replays(dir, 'echo 22 > a');
  });

  it('works in a linked worktree', async () => {
    const linked = join(folder(), 'linked');
    git(repository(start), 'worktree', 'add', '-q', linked);
    await replays(linked, 'echo x >> a');
  });

  it('leaves out what any of the ignore rules names', async () => {
    const dir = repository({ '.gitignore': 'one\n' });
    write(dir, { '.git/info/exclude': 'two\n' });
    git(dir, 'config', 'core.excludesFile', join(folder({ ignore: 'three\n' }), 'ignore'));
    const patch = await patchOf(
      dir,
      () => write(dir, { one: '1', two: '2', three: '3', four: '4' }),
      options,
    );
    expect(pathsIn(patch)).toEqual(['four']);
  });
});

describe('Snapshots', () => {
  const replays = (dir, edit) => replaysWith({}, dir, edit);

  it('follows an ignored file that a patch creates, and no other', async () => {
    const source = repository({ a: 'a\n' });
    const patch = await patchOf(source, () => write(source, { 'new.log': 'x' }));
    const dir = repository({ '.gitignore': '*.log\n' });
    const { snapshots } = await openSnapshots(dir, [], { persistent: true });
    try {
      const before = await snapshots.take();
      write(dir, { 'other.log': 'x' });
      await snapshots.apply(patch);
      expect(pathsIn(await snapshots.diff(before, await snapshots.take()))).toEqual(['new.log']);
    } finally {
      await snapshots.close();
    }
  });

  it('gives a patch that is relative to a subfolder, and holds nothing else', async () => {
    const top = repository({ '.gitignore': '*.log\n', 's[u]b/a': 'a\n', 'sub/a': 'a\n' });
    await replays(join(top, 's[u]b'), 'rm a; echo x > b; echo x > ../sub/a; echo x > ../s[u]b2');
    expect(await patchOf(join(top, 'sub'), () => write(top, { 'sub/x.log': 'x' }))).toBe('');
  });

  it("runs none of the user's programs, ignores their settings, and leaves their .git as it was", async () => {
    const dir = repository({ ...start, '.gitattributes': '* diff=x filter=x\n' });
    const other = repository();
    const home = folder({ 'post-index-change': '#!/bin/sh\ntouch "$(dirname "$0")/ran"\n' });
    const program = join(home, 'post-index-change');
    const settings = `[core]\nfsmonitor=${program}\nhooksPath=${home}\nquotePath=false
      [diff]\nnoprefix\nexternal=${program}\n[diff "x"]\ntextconv=${program}
      [filter "x"]\nclean=${program}\n[color]\nui=always\n[apply]\nwhitespace=fix\n`;
    write(home, { '.gitconfig': settings });
    sh(dir, `chmod +x ${program}; cat ${home}/.gitconfig >> .git/config`);
    const gitFiles = () => [dir, other].map((top) => contents(join(top, '.git')));
    const before = gitFiles();

    const env = { HOME: home, GIT_DIR: `${other}/.git`, GIT_INDEX_FILE: `${other}/.git/index` };
    await withEnv({ ...env, GIT_DIFF_OPTS: '-u0' }, () => replays(dir, { a: 'one\n2 \n', new: 'x' }));

    expect(gitFiles()).toEqual(before);
    expect(readdirSync(home)).not.toContain('ran');
  });

  it('leaves submodules out, and knows it', async () => {
    const dir = repository(start);
    git(dir, '-c', 'protocol.file.allow=always', 'submodule', 'add', repository({ x: 'x' }), 'lib');
    expect(pathsIn(await patchOf(dir, () => write(dir, { a: 'x', 'lib/x': 'y' })))).toEqual(['a']);
    const { snapshots } = await openSnapshots(dir);
    await snapshots.close();
    expect([...snapshots.omitted]).toEqual(['submodules']);
  });

  it('does not snapshot its own temporary files', async () => {
    const dir = repository({ 'tmp/keep': '' });
    const patch = await withEnv({ TMPDIR: join(dir, 'tmp') }, () =>
      patchOf(dir, () => write(dir, { a: 'a' })),
    );
    expect(pathsIn(patch)).toEqual(['a']);
  });
});
