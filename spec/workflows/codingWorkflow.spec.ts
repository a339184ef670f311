import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { codingWorkflow, HarnessError } from '@openharness/sdk';
import { defer, of } from 'rxjs';
import { TaskMarks } from '../../src/tasks/TaskMarks';
import { read } from '../support/exec';
import { folder } from '../support/folders';

const PASS = '{"passed":true,"feedback":"fine"}';
const REJECT = '{"passed":false,"feedback":"no test"}';
const THREE = '- [ ] T1 one\n- [x] T2 two\n- [ ] T3 three\n';

async function run(markdown, input = {}, reply: (request, cwd) => string | void = () => {}, options = {}) {
  const cwd = folder({ 'tasks.md': markdown });
  const requests = [];
  const runner = (request) =>
    defer(() => {
      requests.push(request);
      return of({
        kind: 'session_end',
        output: reply(request, cwd) ?? (request.agent === 'Coder' ? 'done' : PASS),
      });
    });
  const events = [];
  const error = await codingWorkflow
    .create({ tasksPath: 'tasks.md', ...input }, { cwd, runner, ...options })
    .on('*', (event) => events.push(event))
    .run()
    .then(
      () => undefined,
      (thrown) => thrown,
    );
  const calls = requests.map(({ agent, taskId }) => `${agent} ${taskId}`);
  const coded = requests.filter(({ agent }) => agent === 'Coder').map(({ taskId }) => taskId);
  return { file: read(cwd, 'tasks.md'), requests, calls, coded, events, error };
}

const rejecting = (id) => (request) =>
  request.agent === 'Reviewer' && request.taskId === id ? REJECT : undefined;

it('codes, reviews and ticks each open task, in order', async () => {
  const { calls, file, events } = await run(THREE);
  expect(calls).toEqual(['Coder T1', 'Reviewer T1', 'Coder T3', 'Reviewer T3']);
  expect(file).toBe(THREE.replaceAll('[ ]', '[x]'));
  expect(events.find(({ topic }) => topic === 'harness:plan').tasks).toEqual(['T1', 'T3']);
});

it('reads the list no more often in a resume that has more tasks to repeat', async () => {
  const readList = jest.spyOn(TaskMarks.prototype, 'readList');
  const tick = jest.spyOn(TaskMarks.prototype, 'tick');
  async function countReadings(done) {
    const parents = Array.from({ length: done }, (_, at) => `- [ ] ${at + 1}. P\n  - [ ] ${at + 1}.1 C\n`);
    const cwd = folder({ 'tasks.md': `${parents.join('')}- [ ] 9. Last\n` });
    const file = join(folder(), 'run.jsonl');
    const options = { cwd, record: file, resume: file };
    await run('', { retries: 0 }, rejecting('9'), options);
    [readList, tick].forEach((spy) => spy.mockClear());
    expect((await run('', { retries: 0 }, undefined, options)).coded).toEqual(['9']);
    return readList.mock.calls.length + tick.mock.calls.length;
  }
  expect(await countReadings(5)).toBe(await countReadings(1));
  jest.restoreAllMocks();
});

it('sends a rejection back to the Coder with its feedback', async () => {
  let reviews = 0;
  const { requests, file, events } = await run('- [ ] T1 one\n', {}, ({ agent }) =>
    agent === 'Reviewer' && reviews++ === 0 ? REJECT : undefined,
  );
  expect(requests.map(({ prompt }) => prompt.includes('no test'))).toEqual([false, false, true, false]);
  expect(events.find(({ topic }) => topic === 'harness:status').attempt).toBe(2);
  expect(file).toBe('- [x] T1 one\n');
});

it.each([
  [undefined, 3],
  [0, 1],
])('with retries %s, stops after %i attempts and ticks nothing', async (retries, attempts) => {
  const { coded, file, error } = await run(THREE, { retries }, rejecting('T1'));
  expect(coded).toEqual(Array(attempts).fill('T1'));
  expect(file).toBe(THREE);
  expect(error).toMatchObject({ code: 'TASK_FAILED', message: expect.stringMatching(/T1.*no test/) });
});

it.each([
  [{ check: ['false'] }, 'no option "check"'],
  [{ checks: 'true' }, "checks is 'true'"],
  [{ checks: [''] }, "checks is [ '' ]"],
  [{ retries: NaN }, 'retries is NaN'],
  [{ limit: -1 }, 'limit is -1'],
  [{ maxFailures: 0 }, 'maxFailures is 0'],
  [{ commitMessage: '{name}' }, '{title}'],
  [{ only: 'T1' }, "only is 'T1'"],
  [{ review: 'false' }, "review is 'false'"],
  [{ tasksPath: undefined }, 'tasksPath is undefined'],
])('refuses the input %p before any call', async (input, message) => {
  const { calls, error } = await run(THREE, input);
  expect([calls, error]).toMatchObject([
    [],
    { code: 'INVALID_USAGE', message: expect.stringContaining(message) },
  ]);
});

it.each([
  [{ budget: 5 }, 'budget is 5'],
  [{ budget: 0 }, 'budget is 0'],
  [{ replay: 'run.jsonl' }, 'no option "replay"'],
])('refuses the options %p, which would let a live run go unchecked', async (options, message) => {
  await expect(run(THREE, {}, undefined, options)).rejects.toThrow(message);
});

it('refuses a replay that finds the ticks of its own recording', async () => {
  const recording = join(folder(), 'run.jsonl');
  const { file } = await run(THREE, {}, undefined, { record: recording });
  expect((await run(file, {}, undefined, { mode: 'replay', recording })).error.code).toBe('REPLAY_MISMATCH');
});

it('resolves with the tasks that wait for a person', async () => {
  const cwd = folder({ 'tasks.md': '- [ ] T1 [MANUAL] Sign\n- [ ] T2 Send (after T1)\n- [ ] T3 Rest\n' });
  const runner = () => of({ kind: 'session_end', output: PASS } as const);
  const { result } = await codingWorkflow.create({ tasksPath: 'tasks.md' }, { cwd, runner }).run();
  expect(result).toEqual({ passed: ['T3'], waiting: ['T1', 'T2'] });
});

it('gives the 300th task no longer a prompt than the 50th', async () => {
  const tasks = Array.from({ length: 300 }, (_, at) => `- [ ] T${at + 100} Work\n`).join('');
  const { requests } = await run(tasks, { review: false }, () => 'I did much. '.repeat(500));
  expect(requests[299].prompt).toContain('T398: I did much.');
  expect(requests[299].prompt.length).toBeLessThanOrEqual(requests[49].prompt.length);
});

it('with keepGoing and no git, warns that later tasks start from what a failed one left', async () => {
  const { events } = await run(THREE, { keepGoing: true }, rejecting('T1'));
  const warnings = events.filter(({ metadata }) => metadata.importance === 'critical');
  expect(warnings.map(({ message }) => message)).toEqual([expect.stringContaining('What T1 changed stays')]);
});

it('with keepGoing, does the other tasks and fails in the end', async () => {
  const { file, error } = await run(THREE, { keepGoing: true }, rejecting('T1'));
  expect(file).toBe(THREE.replace('[ ] T3', '[x] T3'));
  expect(error.code).toBe('TASK_FAILED');
});

it('neither reviews nor ticks what the Coder gave up on', async () => {
  const { calls, file } = await run(
    THREE,
    { retries: 0, review: false },
    () => '{"success":false,"summary":"stuck"}',
  );
  expect([calls, file]).toEqual([['Coder T1'], THREE]);
});

it('never takes a review that it cannot read for a pass', async () => {
  const { file, error } = await run(THREE, { retries: 0 }, () => 'Looks great, passed!');
  expect([file, error.code]).toEqual([THREE, 'TASK_FAILED']);
});

it('tries again after an agent crashed, but not after a failed login', async () => {
  const failing = (code) => () => {
    throw new HarnessError(code, 'no luck');
  };
  expect((await run(THREE, {}, failing('AGENT_FAILED'))).coded).toEqual(['T1', 'T1', 'T1']);
  const login = await run(THREE, { keepGoing: true }, failing('AGENT_LOGIN'));
  expect([login.coded, login.error.code]).toEqual([['T1'], 'AGENT_LOGIN']);
});

it('goes by the file, not by an agent that ticks every box and says that all is done', async () => {
  const { coded, file } = await run(THREE, { retries: 0 }, (request, cwd) => {
    if (request.agent === 'Reviewer') return request.taskId === 'T3' ? REJECT : PASS;
    writeFileSync(join(cwd, 'tasks.md'), THREE.replaceAll('[ ]', '[x]'));
    return 'All tasks are done.';
  });
  expect([coded, file]).toEqual([['T1', 'T3'], THREE.replace('[ ] T1', '[x] T1')]);
});

it('ticks the right line of a file that was edited meanwhile, and tells of tasks added to it', async () => {
  const { file, events } = await run('- [ ] T1 one\n', {}, ({ agent }, cwd) => {
    if (agent === 'Coder') writeFileSync(join(cwd, 'tasks.md'), '# New\n- [ ] T9 new\n- [ ] T1 one\n');
  });
  expect(file).toBe('# New\n- [ ] T9 new\n- [x] T1 one\n');
  expect(events.findLast(({ topic }) => topic === 'harness:status').message).toMatch(/T9.*added/);
});

it('fails when a passed task cannot be ticked', async () => {
  const { error } = await run(THREE, {}, (_, cwd) =>
    writeFileSync(join(cwd, 'tasks.md'), '- [ ] T3 three\n'),
  );
  expect(error.code).toBe('TICK_FAILED');
});

describe('parents and optional tasks', () => {
  const TREE = [
    '## Build',
    '- [ ] 1. Storage',
    '  - use SQLite',
    '  - [ ] 1.1 Schema',
    '  - [ ] 1.2 Queries',
    '  - [ ]* 1.3 Fuzzing',
    '- [ ] 2. Server',
    '  - [ ]* 2.1 Load test',
    '',
  ].join('\n');
  const ticked = (file) => [...file.matchAll(/\[x\]\*? ([\d.]+)/g)].map((match) => match[1]);

  it('runs children with their parent as context, and ticks it with them', async () => {
    const { coded, requests, file } = await run(TREE);
    expect(coded).toEqual(['1.1', '1.2', '2']);
    expect(requests[0].prompt).toMatch(/Build[^]*Storage[^]*use SQLite/);
    expect(ticked(file)).toEqual(['1.', '1.1', '1.2', '2.']);
  });

  it('leaves a parent open while a child is', async () => {
    expect(ticked((await run(TREE, { limit: 1 })).file)).toEqual(['1.1']);
  });

  it('ticks a parent whose children were done before, with no call', async () => {
    const { calls, file } = await run('- [ ] 1. Storage\n  - [x] 1.1 Schema\n');
    expect([calls, ticked(file)]).toEqual([[], ['1.', '1.1']]);
  });

  it.each([
    [['1.3'], ['1.3']],
    [['1'], ['1.1', '1.2']],
    [
      ['2.1', '1.2'],
      ['1.2', '2.1'],
    ],
  ])('with only %j, runs %j', async (only, expected) => {
    expect((await run(TREE, { only })).coded).toEqual(expected);
  });

  it('refuses an id that no task has', async () => {
    const { calls, error } = await run(TREE, { only: ['9'] });
    expect([calls, error.code]).toEqual([[], 'INVALID_USAGE']);
  });
});
