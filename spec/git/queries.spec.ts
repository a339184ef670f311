// A run keeps `git cat-file` and `git diff-tree` running. Their answers must be those of a fresh git.
import { spawnSync } from 'node:child_process';
import { defineHarness } from '../../src';
import { readObjects } from '../../src/git/objects';
import { findRepository, findUnfinishedOperation, readHead } from '../../src/git/repository';
import { changesBetween, readTree } from '../../src/git/trees';
import { listProcesses } from '../../src/process/listProcesses';
import { git, repository, write } from '../support/folders';
import { GIT_ENV } from '../support/gitUnderTest';

const inRun = (run) => defineHarness({ agents: {}, run }).create().run();
const ownGits = () => listProcesses().filter(({ parent }) => parent === process.pid);
const listed = (dir, tree) =>
  new Map(
    [...git(dir, 'ls-tree', '-r', tree).matchAll(/(\d+) \w+ (\w+)\t(.*)/g)].map(([, mode, id, path]) => [
      path,
      `${mode} ${id}`,
    ]),
  );

function commit(dir, files) {
  write(dir, files);
  git(dir, 'add', '-A');
  git(dir, 'commit', '-qm', 'More');
  return git(dir, 'rev-parse', 'HEAD').trim();
}

it('follows commits, packed refs, garbage collection and a cherry-pick', async () => {
  const dir = repository({ a: 'a\n', 'sub/b': 'b\n' });
  await inRun(async () => {
    const opened = await findRepository(dir);
    const first = await readHead(opened);
    await readTree(opened.git, first);
    for (const name of ['one', 'two']) {
      git(dir, 'gc', '-q', '--prune=now');
      const head = commit(dir, { a: name, [`sub/${name}`]: name });
      git(dir, 'gc', '-q', '--prune=now');
      expect([await readHead(opened), await readTree(opened.git, head)]).toEqual([head, listed(dir, head)]);
    }
    const picked = await readHead(opened);
    git(dir, 'checkout', '-q', first);
    expect(await readTree(opened.git, await readHead(opened))).toEqual(listed(dir, first));
    expect(await findUnfinishedOperation(opened)).toBeUndefined();
    expect(() => git(dir, 'cherry-pick', picked)).toThrow();
    expect(await findUnfinishedOperation(opened)).toBe('a cherry-pick');
  });
});

it('finds HEAD after the refs have moved to another format, where git can do that', async () => {
  const dir = repository({ a: 'a\n' });
  await inRun(async () => {
    const opened = await findRepository(dir);
    await readHead(opened);
    const other = git(dir, 'rev-parse', '--show-ref-format').includes('files') ? 'reftable' : 'files';
    spawnSync('git', ['refs', 'migrate', `--ref-format=${other}`], { cwd: dir, env: GIT_ENV });
    const head = commit(dir, { a: 'b\n' });
    expect(await readHead(opened)).toBe(head);
  });
});

it('fails for a tree that is missing, and does not take it for one with no changes', async () => {
  const opened = await findRepository(repository({ a: 'a\n' }));
  const head = await readHead(opened);
  const running = inRun(() => changesBetween(opened.git, head, '1'.repeat(head.length)));
  await expect(running).rejects.toMatchObject({ code: 'GIT_FAILED' });
});

it('answers after its git has been killed, and leaves none running', async () => {
  const dir = repository({ big: 'x'.repeat(300_000), empty: '' });
  const opened = await findRepository(dir);
  const before = ownGits().map(({ pid }) => pid);
  const started = () => ownGits().filter(({ pid }) => !before.includes(pid));
  const sizes = async () =>
    (await readObjects(opened.git, ['HEAD:big', 'HEAD:gone', 'HEAD:empty'])).map(
      (content) => content?.length,
    );
  await inRun(async () => {
    expect([await sizes(), await sizes(), started().length]).toEqual([
      [300_000, undefined, 0],
      [300_000, undefined, 0],
      1,
    ]);
    process.kill(started()[0].pid, 'SIGKILL');
    expect(await sizes()).toEqual([300_000, undefined, 0]);
  });
  expect(started()).toEqual([]);
});
