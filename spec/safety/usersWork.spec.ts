import { existsSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { filesOf, harness, read } from '../support/exec';
import { folder, git, write } from '../support/folders';
import { CHECK_AFTER_MERGE, HANG_ONCE, unattended } from '../support/unattended';
import { contents } from '../git/files';
import { savedAs } from '../tasks/savedAs';
import { collectGarbage, doing, list, once, restore, sh, shown, warnings } from './project';

const WIPE = 'git reset -q --hard; git clean -fdq';
const LINES = 'a\nb\nc\nd\ne\nf\ng\nh\n';
const P = { tag: '[P] ' };

describe('when an agent wipes uncommitted work', () => {
  it.each([[[]], [['--commit']]])(
    'the summary names it, and one command restores it, with %j',
    async (flags) => {
      const { dir, run } = unattended(list(1), {
        files: { mine: 'old\n', gone: 'x' },
        coder: `${WIPE}; echo 1 > one`,
      });
      sh(
        dir,
        'echo precious >> mine; echo notes > notes; chmod +x notes; ln -s mine link; echo s > staged; git add staged; rm gone',
      );
      const { 'tasks.md': _, ...before } = contents(dir) as Record<string, string>;
      const { status, stdout } = await run(...flags);
      expect([status, warnings(stdout)]).toEqual([
        0,
        [expect.stringContaining('overwritten in gone, link, mine, notes, staged.')],
      ]);

      restore(dir, stdout);
      expect(contents(dir)).toMatchObject({ ...before, one: 'file 1\n' });
      expect(existsSync(join(dir, 'gone'))).toBe(false);
    },
  );

  it('the command keeps what later tasks wrote to the same file', async () => {
    const { dir, run } = unattended(list(2), { files: { f: LINES }, coder: doing(WIPE, 'echo task >> f') });
    write(dir, { f: `mine\n${LINES}` });
    restore(dir, (await run()).stdout);
    expect(read(dir, 'f')).toBe(`mine\n${LINES}task\n`);
  });

  it('the command takes any names as text, from a run in a subfolder', async () => {
    const { dir, env } = unattended('', { files: { 'sub/tasks.md': list(1) }, coder: `cd ..; ${WIPE}` });
    sh(dir, 'git mv .ko sub; git commit -qm Move');
    const odd = { 'sub/$(touch x)': '1', "it's": '2', ':(glob)*': '3', '-rf': '4', 'é\nx': '5' };
    write(dir, odd);
    const sub = join(dir, 'sub');
    restore(sub, (await harness(sub, ['run', 'tasks.md', '--agent', 'script'], env)).stdout);
    expect(filesOf(dir)).toMatchObject(odd);
  });

  it.each([
    ['autocrlf', 'git config core.autocrlf true', 'utf8'],
    [
      'a filter',
      'git config filter.x.clean "tr a-z b-za"; git config filter.x.smudge "tr b-za a-z"; echo "f filter=x" > .gitattributes',
      'utf8',
    ],
    ['an encoding', 'echo "f working-tree-encoding=UTF-16LE" > .gitattributes', 'utf16le'],
  ] as const)('the command restores the same bytes under %s', async (_, configure, encoding) => {
    const { dir, run } = unattended(list(1), { coder: 'git checkout -q f' });
    write(dir, { f: Buffer.from(LINES, encoding) });
    sh(dir, `${configure}; git add -A; git commit -qm Convert`);
    write(dir, { f: Buffer.from(`${LINES}mine\n`, encoding) });
    const before = filesOf(dir).f;
    restore(dir, (await run()).stdout);
    expect(filesOf(dir).f).toBe(before);
  });

  it('and puts a folder in its place, the summary warns that a restore would replace that', async () => {
    const { dir, run } = unattended(list(1), { coder: 'rm notes; mkdir notes; echo 1 > notes/new' });
    write(dir, { notes: 'mine' });
    expect(warnings((await run()).stdout)).toEqual([
      expect.stringContaining('replaces the later edits in notes/new.'),
    ]);
  });

  it("and the user restores and edits it before a resume, the task's commit leaves it out", async () => {
    const { dir, run, resume } = unattended(list(1), { coder: `${WIPE}; echo 1 > one` });
    write(dir, { notes: 'mine\n' });
    restore(dir, (await run('--commit', '--max-calls', '1')).stdout);
    sh(dir, 'echo more >> notes');
    expect([(await resume('--max-calls', '9')).status, shown(dir)]).toEqual([
      0,
      ['T1 thing', 'A\tone', 'M\ttasks.md'],
    ]);
  });

  it('and the user presses Ctrl-C, the run says how to get a file back', async () => {
    const project = unattended(list(1), { coder: `${WIPE}; ${HANG_ONCE}` });
    write(project.dir, { notes: 'mine\n' });
    const { child, ended } = await project.runUntilWaiting();
    child.kill('SIGINT');
    sh(project.dir, /found it: (.*) FILE/.exec((await ended).stderr)[1] + ' notes');
    expect(read(project.dir, 'notes')).toBe('mine\n');
  });

  it.each(['', 'tasks.md'])(
    'with the task list, the command restores that too, if git ignores "%s"',
    async (ignored) => {
      const { dir, run, resume } = unattended(list(1), {
        files: { '.gitignore': ignored },
        coder: 'git clean -fdxq',
      });
      sh(dir, 'git rm -q --cached --ignore-unmatch tasks.md; git commit -q --allow-empty -m Untrack');
      restore(dir, (await run()).stdout);
      expect([(await resume()).status, read(dir, 'tasks.md')]).toEqual([0, list(1, { done: 1 })]);
    },
  );

  it('and the run is killed, the resume names it', async () => {
    const project = unattended(list(1), { coder: `${once('git clean -fdxq')}; ${HANG_ONCE}` });
    write(project.dir, { notes: 'mine\n' });
    const { child, ended } = await project.runUntilWaiting();
    child.kill('SIGKILL');
    await ended;
    collectGarbage(project.dir);
    restore(project.dir, (await project.resume()).stdout);
    expect(read(project.dir, 'notes')).toBe('mine\n');
  });

  it('and ignored files, the summary says that it has no copy of those', async () => {
    const { dir, run } = unattended(list(1), { files: { '.gitignore': '.env\n' }, coder: 'git clean -fdxq' });
    write(dir, { '.env': 'KEY=1' });
    expect(warnings((await run()).stdout)).toEqual([
      'T1 passed, but no file changed.',
      expect.stringMatching(/ignored files have gone.*: \.env$/),
    ]);
  });
});

it('raises no alarm when tasks edit, move or commit uncommitted work, or rewrite files that are as committed', async () => {
  const coder = doing(
    'echo task >> mine; mv notes moved; echo other > crlf',
    'git add mine; git commit -qm Agent',
  );
  const { dir, run } = unattended(list(2), {
    files: { mine: 'old\n', crlf: 'one\n', '.gitattributes': 'crlf eol=crlf\n' },
    coder,
  });
  sh(
    dir,
    'rm crlf; git checkout -q crlf; echo edited >> mine; echo notes > notes; echo "A note." >> tasks.md',
  );
  expect(warnings((await run()).stdout)).toEqual(['T2 passed, but no file changed.']);
});

describe('a task in a worktree', () => {
  const files = { '.gitignore': 'archive/\n', 'lib/kept': 'kept\n' };

  it.each([
    ['moves', 'mv notes archive', 'precious\n'],
    ['copies and deletes', 'cp notes archive; rm notes', 'precious\n'],
    ['moves and edits', 'mv notes archive; echo more >> archive/notes', 'precious\nmore\n'],
  ])(
    'that %s a file into an ignored folder has it merged there, also after a resume',
    async (_, move, text) => {
      const { dir, run, resume } = unattended(list(1, P), {
        files,
        coder: `mkdir archive; echo x > archive/junk; ${move}`,
      });
      write(dir, { notes: 'precious\n' });
      await run('--parallel', '2', '--commit', '--max-calls', '1');
      const { status, stdout } = await resume('--max-calls', '9');
      expect([status, contents(join(dir, 'archive')), existsSync(join(dir, 'notes'))]).toEqual([
        0,
        { notes: `file ${text}` },
        false,
      ]);
      expect(shown(dir)).toEqual(['T1 thing', 'M\ttasks.md']);
      expect(warnings(stdout)).toHaveLength(text === 'precious\n' ? 0 : 1);
    },
  );

  it('has such a move undone when a check fails after the merge', async () => {
    const { dir, run } = unattended(list(1, P), { files, coder: 'mkdir archive; mv notes archive' });
    write(dir, { notes: 'precious\n' });
    const before = filesOf(dir);
    const { stderr } = await run(
      '--parallel',
      '2',
      '--retries',
      '0',
      '--check',
      `[ "$PWD" != '${dir}' ]`,
      ...CHECK_AFTER_MERGE,
    );
    expect([stderr, filesOf(dir)]).toEqual([expect.stringContaining('not once it was merged'), before]);
  });

  it('deletes nothing by a sparse checkout of its own', async () => {
    const coder =
      'git sparse-checkout init --cone; git sparse-checkout set .ko; [ ! -e lib/kept ] && echo 1 > one';
    const { dir, run } = unattended(list(1, P), { files, coder });
    expect((await run('--parallel', '2')).status).toBe(0);
    expect(filesOf(dir)).toMatchObject({ 'lib/kept': 'kept\n', one: '1\n' });
  });
});

describe("a run's refs", () => {
  const refs = (dir) =>
    git(dir, 'for-each-ref', '--format=%(refname:lstrip=3)', 'refs/harness').trim().split('\n');

  it.each([[[]], [['--parallel', '2']]])(
    'let it resume after git gc in a moved folder, with %j',
    async (flags) => {
      const { dir, env, run } = unattended(list(2, P), {
        files: { f: LINES },
        coder: 'echo 1 > $KO_TASK_ID; [ $KO_TASK_ID = T2 ] || echo task >> f',
      });
      write(dir, { f: `mine\n${LINES}`, notes: 'mine' });
      await run('--commit', '--max-calls', '1', ...flags);
      write(dir, { notes: 'changed' });
      collectGarbage(dir);
      const moved = join(folder(), 'moved');
      renameSync(dir, moved);

      expect((await harness(moved, ['resume', '--max-calls', '9'], env)).status).toBe(0);
      expect([git(moved, 'show', 'HEAD:f'), git(moved, 'status', '--porcelain')]).toEqual([
        `${LINES}task\n`,
        ' M f\n?? notes\n',
      ]);
    },
  );

  it("shrink to the first snapshot if it has changed a file of the user's, and go with its journal", async () => {
    const { dir, run } = unattended(list(2), { coder: doing('sed -i 1d notes', 'echo 2 > two') });
    write(dir, { notes: LINES });
    await run('--limit', '1');
    const [start] = git(dir, 'for-each-ref', '--format=%(refname)', 'refs/harness').split('\n');
    expect([refs(dir), git(dir, 'show', `${start}:notes`)]).toEqual([['start'], LINES]);

    git(dir, 'commit', '-qam', 'Tick');
    rmSync(join(dir, '.harness'), { recursive: true });
    await run();
    expect(git(dir, 'for-each-ref', 'refs/harness')).toBe('');
  });
});

it.each(savedAs.filter(([name]) => name.startsWith('UTF-16')))(
  'takes no committed tick for lost work, in a list that is saved as %s',
  async (_, save) => {
    const { status, stdout } = await unattended(save(list(2))).run('--commit', '--no-review');
    expect([status, warnings(stdout)]).toEqual([0, []]);
  },
);
