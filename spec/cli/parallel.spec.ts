import { existsSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { filesOf, harness, read } from '../support/exec';
import { folder, git, repository, write } from '../support/folders';
import { scriptAgent } from '../support/scriptAgent';
import { CHECK_AFTER_MERGE, eventsOf, meet, unattended } from '../support/unattended';

const list = (...marks) => marks.map((mark, i) => `- [ ] T${i + 1} ${mark} task\n`).join('');
const TWO = list('[P]', '[P]');
const WRITE = 'echo "$KO_TASK_ID" > "$KO_TASK_ID.txt"';

it('runs neighbouring [P] tasks at once, up to the limit, and any other task alone', async () => {
  const project = unattended(`${list('', '[P]', '[P]', '[P]', '', '[P]')}\n## Later\n\n- [ ] T7 [P] task\n`);
  const { status, stdout } = await project.run('--parallel', '2', '--json');
  const open = new Set();
  const company = {};
  for (const { topic, id } of eventsOf(stdout)) {
    if (topic === 'task:start') company[id] = open.add(id).size;
    if (topic === 'task:complete') open.delete(id);
  }
  expect([status, company]).toEqual([0, { T1: 1, T2: 1, T3: 2, T4: 2, T5: 1, T6: 1, T7: 1 }]);
});

it("starts from the present files, and harms none of the user's work", async () => {
  const coder = `${meet(2)}; cat a.txt new.txt > "$KO_TASK_ID.txt"; git stash -q; git stash pop -q; git checkout -qb "$KO_TASK_ID"`;
  const { dir, env, run } = unattended(TWO, { coder, files: { 'a.txt': 'a\n' } });
  write(dir, { 'a.txt': 'stashed\n' });
  git(dir, 'stash');
  write(dir, { 'a.txt': 'staged\n' });
  git(dir, 'add', 'a.txt');
  write(dir, { 'a.txt': 'edited\n', 'new.txt': 'untracked\n' });
  const state = () =>
    [['for-each-ref'], ['stash', 'list'], ['ls-files', '-s'], ['worktree', 'list']].map((args) =>
      git(dir, ...args),
    );
  const before = state();

  expect((await run('--parallel', '2')).status).toBe(0);
  expect(filesOf(dir)).toMatchObject({
    'T1.txt': 'edited\nuntracked\n',
    'T2.txt': 'edited\nuntracked\n',
    'a.txt': 'edited\n',
  });
  expect([state(), readdirSync(env.TMPDIR)]).toEqual([before, []]);
});

it('brings back binary files, renames, deletions and run bits', async () => {
  const coder = `[ $KO_TASK_ID = T1 ] && { printf '\\000\\377' > new.bin; mv a 'b c'; } || { rm gone; chmod +x tool; }`;
  const { dir, run } = unattended(TWO, { coder, files: { a: 'a\n', gone: 'x', tool: 'x' } });
  await run('--parallel', '2');
  expect([...readFileSync(join(dir, 'new.bin'))]).toEqual([0, 255]);
  expect(readdirSync(dir).filter((name) => name[0] !== '.')).toEqual(['b c', 'new.bin', 'tasks.md', 'tool']);
  expect(statSync(join(dir, 'tool')).mode & 0o100).toBeTruthy();
});

it('redoes a task that conflicts on the merged files, with no retry', async () => {
  const project = unattended(TWO, {
    coder: `${meet(2)}; echo "$KO_TASK_ID" >> shared`,
    files: { shared: 'start\n' },
  });
  const { status, stdout } = await project.run('--parallel', '2', '--retries', '0');
  expect([status, read(project.dir, 'shared').split('\n').sort()]).toEqual([0, ['', 'T1', 'T2', 'start']]);
  expect(stdout).toContain('conflict with others in shared');
});

it('undoes a merge after which a check fails, and tells the Coder', async () => {
  const project = unattended(TWO, { coder: `${meet(2)}; ls T?.txt || ${WRITE}` });
  const { status, stdout } = await project.run(
    '--parallel',
    '2',
    '--check',
    '! { [ -e T1.txt ] && [ -e T2.txt ]; }',
  );
  expect([status, readdirSync(project.dir).filter((name) => name.endsWith('.txt')).length]).toEqual([0, 1]);
  expect(stdout).toContain('attempt 2 of 3): It passed alone, but not once it was merged');
});

it("keeps a failed task's changes as a patch that the summary names, and lets its neighbour finish", async () => {
  const reviewer = `[ $KO_TASK_ID = T1 ] && echo '{"passed":false}' || echo '{"passed":true}'`;
  const { dir, run } = unattended(list('[P]', '[P]', ''), { reviewer });
  const { status, stdout } = await run('--parallel', '2', '--retries', '0');
  expect([status, read(dir, 'tasks.md').match(/\[[ x]\]/g), existsSync(join(dir, 'T1.txt'))]).toEqual([
    1,
    ['[ ]', '[x]', '[ ]'],
    false,
  ]);

  git(dir, 'apply', /! The changes of T1 are kept in (.*)\n {2}Summary/.exec(stdout)[1]);
  expect(read(dir, 'T1.txt')).toBe('T1\n');
});

it('merges no box that an agent ticked', async () => {
  const coder = `sed 's/\\[ \\]/[x]/' tasks.md > t; mv t tasks.md`;
  const { dir, run } = unattended(TWO, { coder });
  await run('--parallel', '2', '--only', 'T1');
  expect(read(dir, 'tasks.md').match(/\[[ x]\]/g)).toEqual(['[x]', '[ ]']);
});

it('says when a check lacks an ignored folder, which --setup supplies', async () => {
  const { dir, run } = unattended(TWO, { files: { '.gitignore': 'node_modules\n' } });
  write(dir, { 'node_modules/tool': '' });
  const flags = ['--parallel', '2', '--retries', '0', '--check', 'cat node_modules/tool'];
  expect((await run(...flags)).stdout).toMatch(/lacks what git ignores: node_modules\/\. Use --setup/);
  expect((await run(...flags, '--setup', 'mkdir node_modules; touch node_modules/tool stray')).status).toBe(
    0,
  );
  expect(existsSync(join(dir, 'stray'))).toBe(false);
});

it('stops when the setup fails', async () => {
  const project = unattended(TWO);
  const { status, stderr } = await project.run('--parallel', '2', '--setup', 'echo no lockfile; false');
  expect([status, stderr, project.calls()]).toEqual([1, expect.stringContaining('no lockfile'), []]);
});

it.each(['--parallel=2', '--commit'])('refuses %s outside git', async (flag) => {
  const dir = scriptAgent(folder({ 'tasks.md': TWO }));
  const { status, stderr } = await harness(dir, ['run', 'tasks.md', '--agent', 'script', flag]);
  expect([status, stderr, read(dir, 'tasks.md')]).toEqual([
    2,
    expect.stringContaining('not in a git repository'),
    TWO,
  ]);
});

it('replays to the same files, with no agent, check or flag', async () => {
  const options = { coder: `${meet(3)}; ${WRITE}; echo "$KO_TASK_ID" >> shared`, files: { shared: '' } };
  const [live, copy] = [
    unattended(list('[P]', '[P]', '[P]', '[P]', ''), options),
    unattended(list('[P]', '[P]', '[P]', '[P]', ''), options),
  ];
  const recording = join(live.out, 'run.jsonl');
  await live.run('--parallel', '3', '--check', 'ls > "listing-$(wc -l < shared)"', '--record', recording);

  expect(await copy.run('--replay', recording)).toMatchObject({ status: 0 });
  expect([filesOf(copy.dir), copy.calls()]).toEqual([filesOf(live.dir), []]);
});

const ONE = list('[P]');
/** Shell that runs only in the user's folder, and so after a merge. */
const onceMerged = (line) => `case $PWD in *-worktree-*) ;; *) ${line};; esac`;

it('keeps, on resume, what a finished call changed above the folder of the run', async () => {
  const dir = repository({ 'app/tasks.md': ONE });
  const app = scriptAgent(join(dir, 'app'), { coder: 'echo x > here; echo x > ../above' });
  const run = ['run', 'tasks.md', '--agent', 'script', '--parallel', '2', '--max-calls', '1'];
  expect((await harness(app, run)).status).toBe(3);
  expect((await harness(app, ['resume', '--max-calls', '2'])).status).toBe(0);
  expect(filesOf(dir)).toMatchObject({ 'app/here': 'x\n', above: 'x\n' });
});

describe('with a submodule', () => {
  const withSubmodule = (coder) => {
    const project = unattended(ONE, { coder });
    git(project.dir, '-c', 'protocol.file.allow=always', 'submodule', 'add', repository({ a: 'a\n' }), 'lib');
    git(project.dir, 'commit', '-qm', 'Add a submodule');
    return project;
  };

  it('ticks no task whose changes are in it, even when resumed', async () => {
    const { dir, run, resume } = withSubmodule('echo x > lib/new');
    await run('--parallel', '2', '--max-calls', '1');
    const { status, stdout, stderr } = await resume('--max-calls', '9');
    expect([status, read(dir, 'tasks.md')]).toEqual([1, ONE]);
    expect(stderr).toContain('the submodule lib cannot be merged');
    git(dir, 'apply', /are kept in (.*)/.exec(stdout)[1]);
    expect(read(dir, 'lib/new')).toBe('x\n');
  });

  it('lets the setup check it out', async () => {
    const { dir, run } = withSubmodule('cp lib/a copy');
    await run(
      '--parallel',
      '2',
      '--commit',
      '--setup',
      'git -c protocol.file.allow=always submodule update --init',
    );
    expect([git(dir, 'show', 'HEAD:copy'), git(dir, 'status', '--porcelain')]).toEqual(['a\n', '']);
  });
});

it.each([
  ['alone where it can', '{ echo task; cat lock; } > t; mv t lock', 'task\n1\n2\n3\n4\n5\n'],
  ["with the setup's where it builds on that", 'echo task >> lock', '1\n2\n3\n4\n5\nsetup\ntask\n'],
])('merges a change to a file that the setup wrote too, %s', async (_, coder, lock) => {
  const project = unattended(ONE, { coder, files: { lock: '1\n2\n3\n4\n5\n' } });
  await project.run('--parallel', '2', '--max-calls', '2', '--setup', 'echo setup >> lock; touch other');
  expect([read(project.dir, 'lock'), existsSync(join(project.dir, 'other'))]).toEqual([lock, false]);
});

it('gives up on a task that keeps conflicting with edits from outside the run', async () => {
  const coder = 'echo task >> shared; echo outside >> "$(cat "$OUT/dir")/shared"';
  const { dir, out, run, calls } = unattended(ONE, { coder, files: { shared: '' } });
  write(out, { dir });
  const { status, stderr } = await run('--parallel', '2', '--no-review', '--max-calls', '9');
  expect([status, calls().length]).toEqual([1, 3]);
  expect(stderr).toContain('edits from outside the run, in shared');
});

it('undoes a merge whose lines the failing check rewrote, and keeps the rewrite as a patch', async () => {
  const { dir, run } = unattended(ONE);
  const check = onceMerged('echo formatted > T1.txt; exit 1');
  const { stdout, stderr } = await run(
    '--parallel',
    '2',
    '--retries',
    '0',
    '--check',
    check,
    ...CHECK_AFTER_MERGE,
  );
  expect(stderr).toContain('not once it was merged');
  expect(git(dir, 'status', '--porcelain')).toBe('');
  expect(read(dir, /Later edits to T1.txt .* kept in (.*)/.exec(stdout)[1])).toContain('+formatted');
});

it('overwrites no ignored file, and merges once it is out of the way', async () => {
  const coder = ': > .gitignore; echo theirs > conf';
  const { dir, run, resume } = unattended(ONE, { coder, files: { '.gitignore': 'conf\n', conf: 'mine\n' } });
  expect((await run('--parallel', '2')).stderr).toMatch(/conf: already exists.*then resume/);
  expect(read(dir, 'conf')).toBe('mine\n');
  rmSync(join(dir, 'conf'));
  expect([(await resume()).status, read(dir, 'conf')]).toEqual([0, 'theirs\n']);
});

it('makes a call again whose changes could not be recorded', async () => {
  const coder = `${WRITE}; [ -e "$OUT/cleaned" ] || { touch "$OUT/cleaned"; rm -r "\${TMPDIR:?}"/harness-*-git-*; }`;
  const { dir, run, resume } = unattended(ONE, { coder });
  expect((await run('--parallel', '2')).status).toBe(1);
  expect([(await resume()).status, read(dir, 'T1.txt')]).toEqual([0, 'T1\n']);
});
