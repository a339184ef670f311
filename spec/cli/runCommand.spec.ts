import { chmodSync, existsSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { CLI, exec, filesOf, harness, read, start, until } from '../support/exec';
import { folder, repository, write } from '../support/folders';
import { scriptAgent } from '../support/scriptAgent';

const TASKS = '- [ ] T1 one\n- [ ] T2 two\n';
const RUN = ['run', 'tasks.md', '--agent', 'script'];
const project = (lines?) => scriptAgent(repository({ 'tasks.md': TASKS }), lines);

it('changes files, ticks boxes and sums up', async () => {
  const dir = project();
  const { status, stdout } = await harness(dir, RUN);
  expect([status, read(dir, 'T2.txt'), read(dir, 'tasks.md')]).toEqual([
    0,
    'T2\n',
    TASKS.replaceAll('[ ]', '[x]'),
  ]);
  expect(stdout).toMatch(/○ \[T1\] one\n.*💭 \[Coder\][^]*● \[T1\][^]*2\/2 passed, 0 failed/);
});

it('exits with 1 when a task does not pass', async () => {
  const dir = project({ reviewer: `echo '{"passed":false,"feedback":"too short"}'` });
  const { status, stderr } = await harness(dir, [...RUN, '--retries', '0']);
  expect([status, read(dir, 'tasks.md')]).toEqual([1, TASKS]);
  expect(stderr).toMatch(/T1.*too short/);
});

it('with --json, prints events and nothing else', async () => {
  const { stdout } = await harness(project(), [...RUN, '--json', '--only', 't2']);
  const events = stdout
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(events.map(({ seq }) => seq)).toEqual([...events.keys()]);
  expect(events.filter(({ type }) => type === 'task').map(({ id }) => id)).toEqual(['T2', 'T2']);
});

it('finishes its work when the reader of its output leaves', async () => {
  const dir = project();
  const { stderr } = await exec('sh', ['-c', `node "$0" ${RUN.join(' ')} --json | head -1`, CLI], {
    cwd: dir,
  });
  expect([stderr, read(dir, 'tasks.md')]).toEqual(['', TASKS.replaceAll('[ ]', '[x]')]);
});

it('stops its agent and exits with 130 on Ctrl-C', async () => {
  const dir = project({ coder: 'echo $$ > pid.tmp; mv pid.tmp pid; sleep 600' });
  const { child, ended } = start(process.execPath, [CLI, ...RUN], { cwd: dir });
  await until(() => existsSync(join(dir, 'pid')));
  child.kill('SIGINT');
  expect((await ended).status).toBe(130);
  expect(() => process.kill(Number(read(dir, 'pid')), 0)).toThrow('ESRCH');
});

it('says at once that Claude Code is missing, and how to install it', async () => {
  const { status, stdout, stderr } = await harness(project(), ['run', 'tasks.md', '--keep-going']);
  expect(status).toBe(1);
  expect(stderr).toMatch(/Claude Code is not installed.*npm install/);
  expect(stdout).not.toMatch(/attempt 2|T2/);
});

it.each([
  ['a missing file', ['run', 'nope.md'], /nope\.md/],
  ['a file with no tasks', ['run', 'empty.md'], /empty\.md/],
  ['a file over the limit', ['run', 'huge.md'], /10 MB/],
  ['an unknown id', [...RUN, '--only', 'T7'], /T7/],
  ['a bad number', [...RUN, '--retries', '-1'], /whole number/],
  ['an unknown flag', [...RUN, '--retry', '1'], /--retries/],
  ['an unknown agent', ['run', 'tasks.md', '--agent', 'nope'], /claude/],
  ['no command', [], /Usage/],
])('refuses %s with exit 2, before any agent starts', async (_, args, message) => {
  const dir = project();
  write(dir, { 'empty.md': '# Nothing\n', 'huge.md': TASKS });
  truncateSync(join(dir, 'huge.md'), 11 * 2 ** 20);
  const { status, stderr } = await harness(dir, args);
  expect([status, existsSync(join(dir, 'T1.txt'))]).toEqual([2, false]);
  expect(stderr).toMatch(message);
});

describe('--replay', () => {
  const recording = join(folder(), 'run.jsonl');
  const replay = (dir, file = recording) => harness(dir, ['run', 'tasks.md', '--replay', file]);
  let recorded;
  beforeAll(async () => {
    const dir = project();
    await harness(dir, [...RUN, '--record', recording]);
    const { '.ko/agent-harnesses/script': _script, ...files } = filesOf(dir);
    recorded = files;
  });

  it('leaves the same files in a fresh copy, with no agent', async () => {
    const dir = folder({ 'tasks.md': TASKS });
    expect((await replay(dir)).status).toBe(0);
    expect(filesOf(dir)).toEqual(recorded);
  });

  it('tells a missing recording, a changed task and a damaged line apart', async () => {
    const lines = read('/', recording).split('\n');
    const dir = folder({ 'tasks.md': TASKS, 'bad.jsonl': lines.with(4, '{"type":').join('\n') });
    expect((await replay(dir, 'nope.jsonl')).stderr).toMatch(/no recording at .*nope\.jsonl/);
    expect((await replay(dir, 'bad.jsonl')).stderr).toMatch(/line 5 is damaged/);
    write(dir, { 'tasks.md': TASKS.replace('one', 'uno') });
    expect((await replay(dir)).stderr).toMatch(/recorded: T1 one\n +now: +T1 uno/);
  });
});

it('refuses a task file that it could not tick, before any agent starts', async () => {
  const dir = project();
  chmodSync(join(dir, 'tasks.md'), 0o444);
  const { status, stderr } = await harness(dir, RUN);
  expect([status, stderr, existsSync(join(dir, 'T1.txt'))]).toEqual([
    2,
    expect.stringContaining('read-only'),
    false,
  ]);
});
