import { chmodSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { applyPatch } from '../../src/git/applyPatch';
import { folder, git, repository, write } from '../support/folders';
import { contents, patchOf, sh, withEnv } from './files';

function patchFrom(before, after) {
  const dir = repository(before);
  return patchOf(dir, () => (typeof after === 'string' ? sh(dir, after) : write(dir, after)));
}

function creating(path) {
  return `diff --git a/${path} b/${path}\nnew file mode 100644\n--- /dev/null\n+++ b/${path}\n@@ -0,0 +1 @@\n+x\n`;
}

function failure(pattern) {
  return { code: 'PATCH_FAILED', message: expect.stringMatching(pattern) };
}

describe('applyPatch', () => {
  it('applies in a subfolder of a repository, with no conversion and no change to .git', async () => {
    const top = repository({ a: 'top\n', 'sub/a': '1\n', 'sub/.gitattributes': '* text eol=crlf\n' });
    const before = contents(join(top, '.git'));
    await applyPatch(join(top, 'sub'), await patchFrom({ a: '1\n' }, { a: '2\n' }));
    expect(contents(top)).toMatchObject({ a: 'file top\n', 'sub/a': 'file 2\n' });
    expect(contents(join(top, '.git'))).toEqual(before);
  });

  it('leaves alone a file that has the result, and applies the rest', async () => {
    const same = 'x\n'.repeat(9);
    const dir = folder({ a: `${same}x\n`, b: '1\n' });
    await applyPatch(dir, await patchFrom({ a: same, b: '1\n' }, { a: `${same}x\n`, b: '2\n' }));
    expect(contents(dir)).toEqual({ a: `file ${same}x\n`, b: 'file 2\n' });
  });

  it('applies once to a file that has other edits further off', async () => {
    const list = (first, last) => `[${first}] T1\n1\n2\n3\n4\n5\n[${last}] T2\n`;
    const patch = await patchFrom({ a: list(' ', ' ') }, { a: list('x', ' ') });
    const dir = folder({ a: list(' ', 'x') });
    await applyPatch(dir, patch);
    await applyPatch(dir, patch);
    expect(contents(dir)).toEqual({ a: `file ${list('x', 'x')}` });
  });

  it('takes the renames of git diff, once', async () => {
    const source = repository({ 'a b': '1\n' });
    git(source, 'mv', 'a b', 'é');
    const dir = folder({ 'a b': '1\n' });
    for (let i = 0; i < 2; i++) await applyPatch(dir, git(source, 'diff', '--cached', '-M'));
    expect(contents(dir)).toEqual(contents(source));
  });

  it('keeps a private file private', async () => {
    const dir = folder({ a: '1\n' });
    chmodSync(join(dir, 'a'), 0o600);
    await applyPatch(dir, await patchFrom({ a: '1\n' }, { a: '2\n' }));
    expect(statSync(join(dir, 'a')).mode & 0o777).toBe(0o600);
  });

  it.each([
    ['has other text', { 'z.txt': '1\n' }, { 'z.txt': 'other\n' }],
    ['is missing', { 'z.txt': '1\n' }, {}],
    ['is already there', {}, { 'z.txt': 'other\n' }],
    ['is a folder, which git finds only when it writes', {}, { 'z.txt/keep': 'x' }],
  ])('changes nothing, and names the file, when one %s', async (_, recorded, found) => {
    const common = { a: '1\n', 'gone/x': 'x' };
    const edit = 'echo 2 > a; rm -r gone; mkdir new; echo x > new/x; echo 2 > z.txt';
    const patch = await patchFrom({ ...common, ...recorded }, edit);
    const dir = folder({ ...common, ...found });
    const before = contents(dir);
    await expect(applyPatch(dir, patch)).rejects.toMatchObject(failure(/z\.txt.*record the run again/));
    expect(contents(dir)).toEqual(before);
  });

  it.each([
    ['a parent folder', () => creating('../x')],
    ['an absolute path', (outer) => creating(`${outer}/x`)],
    ['a link', () => creating('up/x')],
    ['.git', () => creating('.git/x')],
    ['.git in capitals, further down', () => creating('sub/.GIT/x')],
    ['a name that differs from its header', () => creating('x').replace('+++ b/x', '+++ b/../x')],
    ['a link that it makes', () => patchFrom({}, 'ln -s .. l').then((link) => link + creating('l/x'))],
  ])('refuses to write through %s', async (_, patchFor) => {
    const outer = folder({ 'dir/.git/HEAD': '' });
    const dir = join(outer, 'dir');
    symlinkSync('..', join(dir, 'up'));
    const everything = () => [contents(outer), contents(join(dir, '.git'))];
    const before = everything();
    await expect(applyPatch(dir, await patchFor(outer))).rejects.toMatchObject({ code: 'PATCH_FAILED' });
    expect(everything()).toEqual(before);
  });

  it('accepts an empty patch, and refuses other text', async () => {
    await expect(applyPatch(folder(), '')).resolves.toBeUndefined();
    await expect(applyPatch(folder(), 'hello\n')).rejects.toMatchObject(failure(/not a git patch/));
  });

  it('says when git is missing', async () => {
    const applying = withEnv({ PATH: folder() }, () => applyPatch(folder(), creating('x')));
    await expect(applying).rejects.toMatchObject(failure(/git is not installed/));
  });
});
