import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { cpSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { bareEnv, exec, filesOf, read, ROOT } from '../support/exec';
import { folder, git, repository, write } from '../support/folders';
import { thawJournal } from './thawJournal';
import { eventsOf } from '../support/unattended';

const V1 = join(__dirname, 'fixtures/v1');
const REWORDED = 'In other words:';

/** A copy of the built package in which every prompt and stage instruction reads differently. */
function reworded() {
  const root = folder({ 'package.json': read(ROOT, 'package.json') });
  symlinkSync(join(ROOT, 'node_modules'), join(root, 'node_modules'));
  const dist = join(root, 'dist');
  cpSync(join(ROOT, 'dist'), dist, { recursive: true });
  for (const path of Object.keys(filesOf(dist)).filter((path) => path.endsWith('.md'))) {
    const text = read(dist, path).replace(/\{\{.*?\}\}|[a-z]+/g, (s) => (s[0] === '{' ? s : s.toUpperCase()));
    write(dist, { [path]: `${REWORDED}\n${text}` });
  }
  return root;
}

it('keeps the frozen runs byte for byte: mend the code, never the fixtures or this sum', () => {
  const { 'README.md': _, ...frozen } = filesOf(V1);
  expect(createHash('sha256').update(JSON.stringify(frozen)).digest('hex')).toBe(
    '5ba318fd6fc825b0619d3813cf1a0b2be8ee3efc8becbeb2f8ce249341fa96a4',
  );
});

describe.each([
  ['as built', () => ROOT, false],
  ['with every prompt reworded', reworded, true],
])('the package %s', (_, packageOf, isReworded) => {
  let cli;
  beforeAll(() => void (cli = join(packageOf(), 'dist/cli/main.js')));
  const harness = (cwd, args, env?) => exec(process.execPath, [cli, ...args], { cwd, env });

  function thaw(name, cwd = folder()) {
    cpSync(join(V1, name, 'project'), cwd, { recursive: true });
    return cwd;
  }

  /** Resumes a frozen journal, and gives the calls and checks that were made live. */
  async function resume(name, cwd) {
    const env = thawJournal(join(V1, name), cwd);

    expect(await harness(cwd, ['resume'], env)).toMatchObject({ status: 0, stderr: '' });
    expect(read(env.OUT, 'Reviewer T002').includes(REWORDED)).toBe(isReworded);
    return read(env.OUT, 'calls').trimEnd().split('\n');
  }

  it.each([
    ['run-recording', ['run', 'tasks.md', '--parallel', '2', '--check', checkOf('run-recording')]],
    ['ask-recording', ['ask', 'Add two files']],
  ])('replays %s to the same files, replies, checks and narration', async (name, args) => {
    const [cwd, recording] = [thaw(name), join(V1, name, 'recording.jsonl')];
    const { stdout, ...exit } = await harness(cwd, [...args, '--replay', recording, '--json']);

    expect(exit).toEqual({ status: 0, stderr: '' });
    expect(filesOf(cwd)).toEqual(filesOf(join(V1, name, 'expected')));
    expect(storyOf(stdout)).toEqual(storyOf(readFileSync(recording, 'utf8')));
  });

  it('resumes a run from the call that was cut off', async () => {
    const cwd = thaw('run-journal', repository());
    expect(await resume('run-journal', cwd)).toEqual(
      ['T002', 'T003'].flatMap((id) => [`Coder ${id}`, 'check', `Reviewer ${id}`]),
    );
    expect(filesOf(cwd)).toEqual({ ...written(3), 'tasks.md': ticked('run-journal', 'tasks.md') });
  });

  it("resumes parallel work with its worktree's edits, and commits each task once", async () => {
    const cwd = thaw('parallel-journal', repository());
    const input = readFileSync(join(V1, 'parallel-journal/objects.pack'));
    execFileSync('git', ['unpack-objects', '-q'], { cwd, input, env: bareEnv() });
    git(cwd, 'reset', read(V1, 'parallel-journal/head').trim());

    expect(await resume('parallel-journal', cwd)).toEqual(['Reviewer T002', 'Coder T003', 'Reviewer T003']);
    expect(filesOf(cwd)).toEqual({ ...written(3), 'tasks.md': ticked('parallel-journal', 'tasks.md') });
    expect(git(cwd, 'log', '--reverse', '--format=', '--name-only').trimEnd().split('\n')).toEqual([
      'tasks.md',
      ...['T001', 'T002', 'T003'].flatMap((id) => [`${id}.txt`, 'tasks.md']),
    ]);
    expect(git(cwd, 'status', '--porcelain')).toBe('');
  });

  it('resumes a request, and has no document written again', async () => {
    const cwd = thaw('ask-journal', repository());
    expect(await resume('ask-journal', cwd)).toEqual(['Coder T002', 'Reviewer T002', 'Reviewer']);
    expect(filesOf(cwd)).toEqual(filesOf(join(V1, 'ask-recording/expected')));
  });
});

const written = (count) =>
  Object.fromEntries(Array.from({ length: count }, (_, i) => [`T00${i + 1}.txt`, 'begun\ntry 1\n']));

const ticked = (name, path) => read(V1, `${name}/project/${path}`).replaceAll('[ ]', '[x]');

function checkOf(name) {
  return eventsOf(read(V1, `${name}/recording.jsonl`)).find(({ type }) => type === 'validation').command;
}

/** What was said and found within each task, in order. The Parser's words are ours, and may change. */
function storyOf(lines) {
  const story = {};
  for (const { topic, metadata, agent, text, output, passed } of eventsOf(lines)) {
    if (!/^(agent:(narrative|tool_\w+|session_end)|validation:complete|task:\w+)$/.test(topic)) continue;
    if (agent !== 'Parser')
      (story[metadata.taskId ?? 'run'] ??= []).push({ topic, agent, text, output, passed });
  }
  return story;
}
