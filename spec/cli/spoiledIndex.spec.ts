import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { hook } from '../board/lists';
import { filesOf, read } from '../support/exec';
import { faultyGit, INDEXES, wrappedGit } from '../support/faultyGit';
import { git, write } from '../support/folders';
import { BARE_PATH } from '../support/gitUnderTest';
import { CHECK_AFTER_MERGE, unattended } from '../support/unattended';

const TASK = '- [ ] T1 [P] one\n';
const TICKED = '- [x] T1 [P] one\n';
const WORK = 'echo new > new; echo edited > edited; rm -f gone';
const PARALLEL = ['--parallel', '2', '--commit'];

/** A project with work of the user's own in it. Git turns faulty once the Coder has worked. */
function project({ coder = WORK, PATH = undefined, arm = 'touch "$OUT/faulty"' } = {}) {
  const files = { edited: 'old\n', gone: 'gone\n', 'src/kept': 'kept\n' };
  const it = unattended(TASK, { coder: `${coder}\n[ -e "$OUT/mended" ] || { ${arm}; }`, files });
  write(it.dir, { 'src/kept': 'uncommitted\n', notes: 'untracked\n' });
  if (PATH) it.env.PATH = PATH;
  const before = filesOf(it.dir);
  const { gone: _, ...done } = { ...before, new: 'new\n', edited: 'edited\n' } as typeof before;
  const history = () => git(it.dir, 'log', '--format=%s', '--name-status') + git(it.dir, 'ls-files', '-s');
  const historyBefore = history();

  return {
    ...it,
    before,
    done,
    /** Expects the run to stop with the cause, and gives the patch that it kept. */
    async stops(flags, cause) {
      const { status, stdout, stderr } = await it.run(...flags);
      expect([status, stderr, history()]).toEqual([1, expect.stringMatching(cause), historyBefore]);
      const kept = [...stdout.matchAll(/! The changes of T1 are kept in (.*)/g)].map(([, path]) => path);
      expect(kept).toHaveLength(1);
      return kept[0];
    },
    async resumesToOneCommit() {
      rmSync(join(it.out, 'faulty'), { force: true });
      write(it.out, { mended: '' });
      expect(await it.resume()).toMatchObject({ status: 0, stderr: '' });
      expect(filesOf(it.dir)).toEqual({ ...done, 'tasks.md': TICKED });
      expect(git(it.dir, 'show', '--format=%s', '--name-status')).toBe(
        'T1 one\n\nM\tedited\nD\tgone\nA\tnew\nM\ttasks.md\n',
      );
    },
  };
}

describe('a task in a worktree changes nothing, keeps its work and can be resumed, when', () => {
  const ours = 'GIT_INDEX_FILE=../.snapshots/index git';
  const stale = 'git update-index --cacheinfo 100644,$(echo old | git hash-object --stdin),edited';

  it.each([
    [
      "git empties the worktree's index",
      { PATH: faultyGit(INDEXES.worktree, 'update-index') },
      /snapshot of .* is wrong about/,
    ],
    [
      'git drops one file from it',
      { PATH: faultyGit(INDEXES.worktree, 'update-index', 'git update-index --force-remove src/kept') },
      /wrong about src\/kept, so/,
    ],
    ['the agent deletes it', { arm: 'rm ../.snapshots/index' }, /wrong about tasks.md, so/],
    ['the agent overwrites it', { arm: 'echo junk > ../.snapshots/index' }, /cannot be recorded: .*index/],
    [
      'the agent hides an edit from it',
      { arm: `${ours} update-index --assume-unchanged edited` },
      /wrong about edited, so/,
    ],
    [
      "git empties the project's index",
      {
        PATH: faultyGit(INDEXES.project, 'update-index'),
        arm: 'touch "$OUT/faulty"; rm "$TMPDIR"/*-git-*/index',
      },
      /snapshot of .* is wrong about/,
    ],
    [
      "git empties the merge's index before the merge",
      { PATH: faultyGit(INDEXES.merge, 'read-tree') },
      /merge is wrong about/,
    ],
    ['git empties it after the merge', { PATH: faultyGit(INDEXES.merge, 'apply') }, /merge is wrong about/],
    [
      'git leaves an edit out of the merge',
      { PATH: faultyGit(INDEXES.merge, 'apply', stale) },
      /merge is wrong about edited, so/,
    ],
  ])('%s', async (_, fault, cause) => {
    const { dir, before, done, stops, resumesToOneCommit } = project(fault);
    const patch = await stops(PARALLEL, cause);
    expect(filesOf(dir)).toEqual(before);

    git(dir, 'apply', patch);
    expect(filesOf(dir)).toEqual(done);
    git(dir, 'apply', '--reverse', patch);
    await resumesToOneCommit();
  });
});

describe('a task in place commits nothing, keeps its work and can be resumed, when git', () => {
  const commit = (spoil?) => faultyGit(INDEXES.commit, 'update-index', spoil);

  it.each([
    [
      "empties the project's index",
      faultyGit(INDEXES.project, 'update-index'),
      /snapshot of .* is wrong about/,
      TASK,
    ],
    ["empties the commit's index", commit(), /index for the commit is wrong about/, TICKED],
    [
      "drops a file of the user's from it",
      commit('git update-index --force-remove src/kept'),
      /wrong about src\/kept, so/,
      TICKED,
    ],
    [
      "drops the task's new file from it",
      commit('git update-index --force-remove new'),
      /wrong about new, so/,
      TICKED,
    ],
    ["adds a file of the user's to it", commit('git add notes'), /wrong about notes, so/, TICKED],
    ['leaves an edit out of it', commit('git reset -q HEAD edited'), /wrong about edited, so/, TICKED],
    ['leaves a deletion out of it', commit('git reset -q HEAD gone'), /wrong about gone, so/, TICKED],
  ])('%s', async (_, PATH, cause, tasks) => {
    const { dir, before, done, stops, resumesToOneCommit } = project({ PATH });
    const patch = await stops(['--commit'], cause);
    expect(filesOf(dir)).toEqual({ ...done, 'tasks.md': tasks });

    git(dir, 'apply', '--reverse', patch);
    expect(filesOf(dir)).toEqual(before);
    git(dir, 'apply', patch);
    await resumesToOneCommit();
  });
});

it('undoes no merge with a spoiled index, and undoes it on resume', async () => {
  const { dir, out, before, done, stops, resume } = project({
    PATH: faultyGit(INDEXES.project, 'update-index'),
    arm: ':',
  });
  const check =
    'case $PWD in *-worktree-*) ;; *) touch "$OUT/faulty"; rm "$TMPDIR"/*-git-*/index; exit 1;; esac';
  await stops(
    [...PARALLEL, '--retries', '0', '--check', check, ...CHECK_AFTER_MERGE],
    /snapshot of .* is wrong about/,
  );
  expect(filesOf(dir)).toEqual(done);

  rmSync(join(out, 'faulty'));
  expect((await resume()).stderr).toContain('not once it was merged');
  expect(filesOf(dir)).toEqual(before);
});

it('starts no agent when the first snapshot is wrong', async () => {
  const { dir, out, before, run, calls } = project({ PATH: faultyGit(INDEXES.project, 'update-index') });
  write(out, { faulty: '' });
  const { status, stderr } = await run(...PARALLEL);
  expect([status, stderr, calls(), filesOf(dir)]).toEqual([
    1,
    expect.stringContaining('is wrong about'),
    [],
    before,
  ]);
});

it('loses nothing to the two settings that empty an index from git 2.40', async () => {
  const PATH = wrappedGit(`[ -e "$OUT/faulty" ] && set -- -c index.skipHash=true -c core.splitIndex=true "$@"
exec git "$@"`);
  const { dir, before, done, run } = project({ PATH });
  const { status } = await run('--parallel', '2');
  // Whether they do harm depends on the version of git.
  expect([status, filesOf(dir)]).toEqual(status === 0 ? [0, { ...done, 'tasks.md': TICKED }] : [1, before]);
});

it('merges no deletion of a file that is back in the worktree, though git now ignores it', async () => {
  const coder = `if [ -e notes ]; then mv notes "$OUT"; echo notes > .gitignore; else mv "$OUT/notes" .; fi`;
  const { dir, before, run } = project({ coder });
  expect((await run('--parallel', '2', '--check', 'test -e notes')).status).toBe(0);
  expect(filesOf(dir)).toEqual({ ...before, '.gitignore': 'notes\n', 'tasks.md': TICKED });
});

it('commits a folder in the place of a file that the user had deleted', async () => {
  const { dir, run } = project({ coder: 'mkdir gone; echo x > gone/x' });
  rmSync(join(dir, 'gone'));
  expect((await run('--commit')).status).toBe(0);
  expect([git(dir, 'show', 'HEAD:gone/x'), read(dir, 'tasks.md')]).toEqual(['x\n', TICKED]);
});

describe('a file that both the user and the task changed', () => {
  const LINES = 'a\nb\nc\nd\ne\nf\ng\nh\n';
  const both = (coder, PATH) => {
    const project = unattended(TASK, { coder: `echo task >> f; ${coder}`, files: { f: LINES } });
    write(project.out, { faulty: '', dir: project.dir, mine: `mine\n${LINES}` });
    project.env.PATH = PATH;
    return project;
  };

  it.each([
    ['neither edit', LINES],
    ["only the user's", `mine\n${LINES}`],
    ["only the task's", `${LINES}task\n`],
  ])('is left alone when the merge holds %s', async (_, merged) => {
    const spoil = 'git update-index --cacheinfo 100644,$(git hash-object --stdin < "$OUT/merged"),f';
    const { dir, out, run } = both(
      'cp "$OUT/mine" "$(cat "$OUT/dir")/f"',
      faultyGit(INDEXES.merge, 'apply', spoil),
    );
    write(out, { merged });
    const { stderr } = await run('--parallel', '2');
    expect([stderr, read(dir, 'f')]).toEqual([
      expect.stringContaining('merge is wrong about f, so'),
      `mine\n${LINES}`,
    ]);
  });

  it('is merged when both made the same edit', async () => {
    const { dir, run } = both('cp f "$(cat "$OUT/dir")/f"', BARE_PATH);
    expect([(await run('--parallel', '2')).status, read(dir, 'f')]).toEqual([0, `${LINES}task\n`]);
  });

  it("is not committed as deleted when the commit's index drops it", async () => {
    const { dir, run } = both(
      '',
      faultyGit(INDEXES.commit, 'update-index', 'git update-index --force-remove f'),
    );
    write(dir, { f: `mine\n${LINES}` });
    const { stderr } = await run('--commit');
    expect([stderr, git(dir, 'show', 'HEAD:f')]).toEqual([
      expect.stringContaining('wrong about f, so'),
      LINES,
    ]);
  });
});

it('merges no deletion of a file that is being written while the index drops it', async () => {
  const spoil = 'git update-index --force-remove notes; echo more >> notes';
  const { dir, before, stops } = project({ PATH: faultyGit(INDEXES.worktree, 'update-index', spoil) });
  await stops(PARALLEL, /wrong about notes, so/);
  expect(filesOf(dir)).toEqual(before);
});

it('merges an edit to a tracked, ignored file that the index lost before the first snapshot', async () => {
  const once = 'git update-index --force-remove src/kept; rm "$OUT/faulty"';
  const PATH = faultyGit(INDEXES.project, 'status', once);
  const { dir, out, run } = project({ coder: 'echo task >> src/kept', PATH, arm: ':' });
  write(dir, { '.gitignore': 'src\n', 'src/kept': 'kept\n' });
  write(out, { faulty: '' });
  expect([(await run('--parallel', '2')).status, read(dir, 'src/kept')]).toEqual([0, 'kept\ntask\n']);
});

it("commits through a new index if a hook has spoiled the last commit's", async () => {
  const { dir, run } = unattended('- [ ] T1 one\n- [ ] T2 two\n', { files: { kept: 'kept\n' } });
  hook(
    dir,
    'git update-index --force-remove kept; git update-index --assume-unchanged tasks.md',
    'post-commit',
  );
  expect((await run('--commit', '--no-review')).status).toBe(0);
  expect(git(dir, 'show', '--format=%s', '--name-status')).toBe('T2 two\n\nA\tT2.txt\nM\ttasks.md\n');
});
