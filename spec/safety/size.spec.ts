import { createHash, randomBytes } from 'node:crypto';
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { exec, CLI, harness, read } from '../support/exec';
import { folder, git, write } from '../support/folders';
import { describeWith } from '../support/programs';
import { unattended } from '../support/unattended';
import { collectGarbage, doing, list, restore, sh, shown, warnings } from './project';

const P = { tag: '[P] ' };
const MODES = [[[]], [['--parallel', '2']]];
const LARGE = randomBytes(9 * 2 ** 20);
const megabytesIn = (dir) =>
  Number(
    sh(dir, 'du -sk .git/objects .git/harness | cut -f1')
      .split('\n')
      .reduce((a, b) => a + Number(b), 0),
  ) / 1024;
const sumOf = (bytes) => createHash('sha1').update(bytes).digest('hex');

describe('large untracked data', () => {
  it.each(MODES)(
    'is there for a task, but not copied into .git, across git gc and a resume, with %j',
    async (flags) => {
      const { dir, run, resume } = unattended(list(2, P), {
        coder: 'cat data/* many/* | wc -c > $KO_TASK_ID',
      });
      write(dir, { 'data/set': LARGE, notes: 'mine' });
      for (let i = 0; i < 90; i++) write(dir, { [`many/${i}`]: LARGE.subarray(i * 1e5, (i + 1) * 1e5) });
      await run('--commit', '--max-calls', '1', ...flags);
      collectGarbage(dir);

      expect((await resume('--max-calls', '9')).status).toBe(0);
      expect(git(dir, 'show', 'HEAD:T1', 'HEAD:T2')).toBe(`${LARGE.length + 9e6}\n`.repeat(2));
      expect(megabytesIn(dir)).toBeLessThan(1);
      git(dir, 'fsck');
    },
  );

  it('is named as having no copy when it is wiped, and the rest is restored', async () => {
    const { dir, run } = unattended(list(1), { coder: 'git clean -fdq' });
    write(dir, { 'data/set': LARGE, 'data/notes': 'mine' });
    const { stdout } = await run();
    expect(warnings(stdout)).toEqual([expect.stringContaining('There is no copy of data/set,')]);
    restore(dir, stdout);
    expect(read(dir, 'data/notes')).toBe('mine');
  });

  it.each(MODES)('that a task changes or deletes is recorded and replayed, with %j', async (flags) => {
    const { dir, env, out, run } = unattended(list(1, P), { coder: 'echo more >> "é set"; rm old' });
    const text = Buffer.from('line\n'.repeat(2e6));
    write(dir, { 'é set': text, old: Buffer.concat([text, text.subarray(1)]) });
    const copy = folder();
    cpSync(dir, copy, { recursive: true });
    expect((await run('--record', join(out, 'run.jsonl'), ...flags)).status).toBe(0);
    expect((await harness(copy, ['run', 'tasks.md', '--replay', join(out, 'run.jsonl')], env)).status).toBe(
      0,
    );
    for (const one of [dir, copy])
      expect([sh(one, 'ls'), sumOf(readFileSync(join(one, 'é set')))]).toEqual([
        'tasks.md\né set\n',
        sumOf(`${text}more\n`),
      ]);
  });
});

describeWith('git-lfs')('Git LFS content', () => {
  it.each(MODES)(
    'is not copied unless a task changes it, and is committed as a pointer, with %j',
    async (flags) => {
      const coder = doing('wc -c < kept.bin > size; echo more >> edited.bin; rm gone.bin');
      const { dir, run } = unattended(list(1, P), { coder });
      write(dir, { 'kept.bin': LARGE.subarray(0, 2e6), 'edited.bin': 'one\n', 'gone.bin': 'two\n' });
      sh(dir, 'git lfs install --local; git lfs track "*.bin"; git add -A; git commit -qm Data');
      const { stdout } = await run('--commit', ...flags);

      expect(shown(dir)).toEqual(['T1 thing', 'M\tedited.bin', 'D\tgone.bin', 'A\tsize', 'M\ttasks.md']);
      expect(git(dir, 'show', 'HEAD:edited.bin')).toMatch(/^version .*\noid .*\nsize 9\n$/);
      expect([read(dir, 'size'), warnings(stdout), git(dir, 'status', '--porcelain')]).toEqual([
        '2000000\n',
        [],
        '',
      ]);
      expect(megabytesIn(dir)).toBeLessThan(1);
    },
  );
});

describeWith('git-lfs')('an edit of a small Git LFS file', () => {
  it.each([
    ["the user's", ':', 'echo more >> a.bin'],
    ["a task's", 'echo more >> a.bin', ':'],
  ])('can be restored when it is %s', async (_, task, user) => {
    const { dir, run } = unattended(list(2), { coder: doing(task, 'git checkout -q a.bin') });
    sh(
      dir,
      'git lfs install --local; git lfs track "*.bin"; echo one > a.bin; git add -A; git commit -qm Data',
    );
    sh(dir, user);
    restore(dir, (await run()).stdout);
    expect(read(dir, 'a.bin')).toBe('one\nmore\n');
  });
});

it('copies a small source file before the many fixtures beside it', async () => {
  const { dir, run } = unattended(list(1), { coder: 'rm src/feature' });
  for (let i = 0; i < 150; i++) write(dir, { [`src/fixtures/${i}`]: LARGE.subarray(i, i + 60_000) });
  write(dir, { 'src/feature': 'x'.repeat(61_000) });
  restore(dir, (await run()).stdout);
  expect(read(dir, 'src/feature')).toHaveLength(61_000);
});

it("is not stopped by a large file that appears outside the run's folder", async () => {
  const { dir, env } = unattended('', {
    files: { 'sub/tasks.md': list(1) },
    coder: 'truncate -s 101M ../other',
  });
  sh(dir, 'mv .ko sub');
  expect((await harness(join(dir, 'sub'), ['run', 'tasks.md', '--agent', 'script'], env)).status).toBe(0);
  expect(megabytesIn(dir)).toBeLessThan(1);
});

describe('changes past the limit', () => {
  const coder = 'truncate -s 3G data.csv; echo 1 > one';

  it.each([[[]], [['--commit']], [['--commit', '--parallel', '2']]])(
    'stop the run in bounded memory, and it goes on once git ignores the file, with %j',
    async (flags) => {
      const { dir, env, resume } = unattended(list(1, P), { coder });
      const args = ['--max-old-space-size=100', CLI, 'run', 'tasks.md', '--agent', 'script', ...flags];
      const { status, stderr } = await exec(process.execPath, args, { cwd: dir, env });
      expect([status, read(dir, 'tasks.md')]).toEqual([1, list(1, P)]);
      expect(stderr).toMatch(
        /limit for one task is 100 MB. The largest is data.csv \(3072 MB\).*have git ignore it/,
      );
      expect(megabytesIn(dir)).toBeLessThan(1);

      sh(dir, 'echo data.csv >> .git/info/exclude');
      expect([(await resume()).status, read(dir, 'one')]).toEqual([0, '1\n']);
    },
  );

  it('stop a resume too, while they are there', async () => {
    const { run, resume } = unattended(list(1), { coder: 'truncate -s 60M a; truncate -s 61M b' });
    await run('--commit');
    expect((await resume()).stderr).toMatch(/hold 121 MB.*The largest is b /);
  });
});
