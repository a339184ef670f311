import { cpSync, existsSync, readdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { askUser, codingWorkflow, CodingAgent, defineHarness, inWorktree } from '@openharness/sdk';
import {
  concat,
  defer,
  first,
  firstValueFrom,
  ignoreElements,
  interval,
  NEVER,
  of,
  ReplaySubject,
  timer,
} from 'rxjs';
import { read } from '../support/exec';
import { folder, git, repository } from '../support/folders';

const TASKS = '- [ ] T0 all\n  - [ ] T1 [P] one\n  - [ ] T2 [P] two\n- [ ] T3 three\n';
const FULL = { commit: true, checks: ['true'] };
const MODES = {
  plain: {},
  commit: FULL,
  parallel: { ...FULL, parallel: 2, setup: 'true' },
  bare: { parallel: 2 },
};

/** Its Coder writes half of a file, ticks its own box, and writes the rest a moment later. */
const runner = ({ agent, taskId, cwd }) => {
  if (agent !== 'Coder') return of({ kind: 'session_end', output: '{"passed":true,"feedback":"fine"}' });
  const begin = () => {
    writeFileSync(join(cwd, `${taskId}.txt`), 'half\n');
    writeFileSync(join(cwd, 'tasks.md'), read(cwd, 'tasks.md').replace(`[ ] ${taskId}`, `[x] ${taskId}`));
    return of({ kind: 'text', text: 'Half done' });
  };
  const end = () => {
    writeFileSync(join(cwd, `${taskId}.txt`), 'whole\n');
    return of({ kind: 'session_end', output: 'done' });
  };
  return concat(defer(begin), timer(1).pipe(ignoreElements()), defer(end));
};

function project() {
  const cwd = repository({ 'tasks.md': TASKS, 'mine.txt': 'old\n' });
  writeFileSync(join(cwd, 'mine.txt'), 'uncommitted\n');
  const copy = () => {
    const to = folder();
    cpSync(cwd, to, { recursive: true });
    return to;
  };
  return { cwd, copies: [copy(), copy()], record: join(folder(), 'run.jsonl') };
}

async function run(
  input,
  options,
  onEvent: (event, send) => void = () => {},
  workflow: { create } = codingWorkflow,
) {
  const harness = workflow.create(
    { tasksPath: 'tasks.md', ...input },
    { runner, narrator: 'off', ...options },
  );
  const events = [];
  harness.on('*', (event) => (events.push(event), onEvent(event, (command) => harness.send(command))));
  const { result } = await harness.run();
  const statuses = events.flatMap(({ topic, message }) => (topic === 'harness:status' ? message : []));
  return { result, events, said: statuses.join('\n') };
}

const files = (cwd) =>
  Object.fromEntries(readdirSync(cwd).flatMap((name) => (name[0] === '.' ? [] : [[name, read(cwd, name)]])));
const commits = (cwd) =>
  ['T1', 'T2', 'T3'].map((id) => git(cwd, 'log', '--format=', '--name-only', `--grep=^${id}`).trim());
const ALL_DONE = {
  'tasks.md': TASKS.replaceAll('[ ]', '[x]'),
  'mine.txt': 'uncommitted\n',
  'T1.txt': 'whole\n',
  'T2.txt': 'whole\n',
  'T3.txt': 'whole\n',
};
const ALL_COMMITS = ['T1', 'T2', 'T3'].map((id) => `${id}.txt\ntasks.md`);
const nameOf = ({ topic, callId = '' }) => `${topic} ${callId}`.trim();

/** Cancels T1 at the event of that name, and checks the files, a replay, a resume and a replay of that. */
async function cancelAt(mode, moment, send = (act) => act()) {
  const input = MODES[mode];
  const { cwd, copies, record } = project();
  let isSent = false;
  const { result, events, said } = await run(input, { cwd, record }, (event, command) => {
    if (isSent || nameOf(event) !== moment) return;
    isSent = true;
    send(() => command({ kind: 'cancel', taskId: 'T1' }));
  });
  const left = files(cwd);
  const isSkipped = 'skipped' in result;
  if (isSkipped) {
    expect(result).toEqual({ passed: ['T2', 'T3'], skipped: ['T1'] });
    expect(left['tasks.md']).toBe(TASKS.replace(/\[ ] (T[23])/g, '[x] $1'));
    expect(said).toContain('T1 was skipped, and stays open.');
    const hasCoded = events.some(({ topic, metadata }) => topic === 'agent:text' && metadata.taskId === 'T1');
    expect(existsSync(join(cwd, 'T1.txt'))).toBe(false);
    if (hasCoded)
      expect(read(cwd, /changes of T1 .*are kept in (.*)/.exec(said)[1])).toMatch(/^\+(half|whole)$/m);
  } else expect([result, left]).toEqual([{ passed: ['T1', 'T2', 'T3'] }, ALL_DONE]);
  expect(said).not.toMatch(/gone|deleted|removed|cannot/);
  if (input.commit) expect(commits(cwd)).toEqual(ALL_COMMITS.with(0, isSkipped ? '' : ALL_COMMITS[0]));

  const replayed = await run(input, { cwd: copies[0], mode: 'replay', recording: record });
  expect([replayed.result, files(copies[0])]).toEqual([result, left]);

  const resumed = await run(input, { cwd, record, resume: record });
  expect([resumed.result, files(cwd)]).toEqual([{ passed: ['T1', 'T2', 'T3'] }, ALL_DONE]);
  expect(resumed.said).not.toMatch(/gone|deleted|removed|cannot|also holds|goes back/);
  if (input.commit) expect(commits(cwd)).toEqual(ALL_COMMITS);
  expect(
    (await run({ ...input, tasksPath: join(copies[1], 'tasks.md') }, { mode: 'replay', recording: record }))
      .result,
  ).toEqual(resumed.result);
  return isSkipped;
}

it.each([
  ['plain', 'harness:plan', true],
  ['commit', 'agent:text', true],
  ['commit', 'harness:memo Execution/ticked T1', false],
  ['parallel', 'validation:start Execution/T1/worktree/check#2', true],
])(
  'in mode %s, a cancel at %s leaves the files in order',
  async (mode, moment, isSkipped) => {
    expect(await cancelAt(mode, moment)).toBe(isSkipped);
  },
  60_000,
);

const cancelT1 = (moment) => (event, send) =>
  nameOf(event) === moment && send({ kind: 'cancel', taskId: 'T1' });
const VERIFYING = 'validation:start Execution/T1/worktree/check#2';
const SKIPPED = { passed: ['T2', 'T3'], skipped: ['T1'] };

it('undoes the unverified merge of a stopped run when its resume cancels that task', async () => {
  const { cwd, record } = project();
  const stop = new AbortController();
  const stopping = run(
    MODES.parallel,
    { cwd, record, signal: stop.signal },
    (event) => nameOf(event) === VERIFYING && stop.abort(),
  );
  await expect(stopping).rejects.toThrow();
  expect(read(cwd, 'T1.txt')).toBe('whole\n');
  const { result, said } = await run(
    MODES.parallel,
    { cwd, record, resume: record },
    cancelT1('harness:plan'),
  );
  expect([result, files(cwd)['T1.txt']]).toEqual([SKIPPED, undefined]);
  expect(read(cwd, /changes of T1 are kept in (.*)/.exec(said)[1])).toContain('+whole');
});

it('starts the next task only once a cancelled check has stopped writing', async () => {
  const { cwd } = project();
  const late = `sleep 0.2; echo late > late.txt; sed -i.bak 's/. . T1/[x] T1/' tasks.md; rm tasks.md.bak; exit`;
  const ready = join(folder({ 'late.sh': late }), 'ready');
  const checks = [
    `[ -e T2.txt ] && exit; trap '. "${dirname(ready)}/late.sh"' TERM; touch "${ready}"; while :; do sleep 0.05; done`,
  ];
  const { result, said } = await run({ commit: true, checks }, { cwd }, (event, send) => {
    if (nameOf(event) !== 'validation:start Execution/T1/check') return;
    interval(10)
      .pipe(first(() => existsSync(ready)))
      .subscribe(() => send({ kind: 'cancel', taskId: 'T1' }));
  });
  expect([result, commits(cwd)]).toEqual([SKIPPED, ALL_COMMITS.with(0, '')]);
  expect(read(cwd, /are kept in (.*)/.exec(said)[1])).toContain('+late');
  expect(read(cwd, 'tasks.md')).toContain('[ ] T1');
});

it("keeps a skipped task's half-done work from the checks of later tasks, and redoes it if its patch no longer fits", async () => {
  const { cwd, record } = project();
  const input = { commit: true, retries: 0, checks: ['! grep -qs half T1.txt'] };
  expect((await run(input, { cwd, record }, cancelT1('agent:text'))).result).toEqual(SKIPPED);

  const other = project();
  await run(input, { cwd: other.cwd, record }, cancelT1('agent:session_start Execution/T1/Reviewer'));
  writeFileSync(join(other.cwd, 'T1.txt'), 'mine\n');
  const { said } = await run(input, { cwd: other.cwd, record, resume: record });
  expect([said, files(other.cwd)]).toEqual([expect.stringContaining('T1 starts afresh'), ALL_DONE]);
});

it.each(['commit', 'parallel'])(
  'in mode %s, pauses and steers with no retry used, then replays and resumes',
  async (mode) => {
    const { cwd, copies, record } = project();
    const input = { ...MODES[mode], retries: 0 };
    let texts = 0;
    const { events } = await run(input, { cwd, record }, ({ topic, metadata }, send) => {
      if (topic !== 'agent:text' || metadata.taskId !== 'T1' || texts++ > 0) return;
      send({ kind: 'pause' });
      send({ kind: 'steer', taskId: 'T1', text: 'Use tabs' });
      setTimeout(() => send({ kind: 'continue' }), 20);
    });
    const own = events.filter(
      ({ topic, kind, agent, metadata }) =>
        kind === 'continue' || (/session/.test(topic) && agent === 'Coder' && metadata.taskId === 'T1'),
    );
    expect(own.map(({ kind, error, prompt }) => error?.code ?? prompt?.includes('Use tabs') ?? kind)).toEqual(
      [false, 'STEERED', 'continue', true, 'session_end'],
    );
    expect([files(cwd), commits(cwd)]).toEqual([ALL_DONE, ALL_COMMITS]);
    await run(input, { cwd: copies[0], mode: 'replay', recording: record });
    await run(input, { cwd, resume: record, runner: () => NEVER });
    expect([files(copies[0]), files(cwd), commits(cwd)]).toEqual([ALL_DONE, ALL_DONE, ALL_COMMITS]);
  },
);

it('skips a cancelled task as a phase of another workflow', async () => {
  const { cwd, record } = project();
  const outer = defineHarness({ agents: {}, run: (_, input: never) => codingWorkflow.call(input) });
  expect((await run({}, { cwd, record }, cancelT1('agent:text'), outer)).result).toEqual(SKIPPED);
  await run({}, { cwd, resume: record }, undefined, outer);
  expect(files(cwd)).toEqual(ALL_DONE);
});

it("parks at a question in a worktree, and resumes with the worktree's changes", async () => {
  const { cwd, record } = project();
  const asking = defineHarness({
    agents: { coder: CodingAgent },
    run: ({ agents, task }) =>
      task('T1', () =>
        inWorktree(async () => {
          await agents.coder.execute('one');
          return askUser('merge', { text: 'Merge it?' });
        }),
      ),
  });
  await expect(run({}, { cwd, record, unanswered: 'park' }, undefined, asking)).rejects.toThrow(
    'waits for an answer',
  );
  expect(files(cwd)['T1.txt']).toBeUndefined();
  const answer = ({ topic }, send) =>
    topic === 'harness:question' && send({ kind: 'answer', id: 'merge', value: 'yes' });
  const { result } = await run({}, { cwd, resume: record, runner: () => NEVER }, answer, asking);
  expect([result, read(cwd, 'T1.txt')]).toEqual(['yes', 'whole\n']);
});

it('repeats merges in their recorded order, whichever body ends first', async () => {
  const { cwd, copies, record } = project();
  const mergeOrder = async (options, isLive = false) => {
    const merged = new ReplaySubject<string>();
    const work = (id) =>
      inWorktree(async () => void (isLive && id === 'A' && (await firstValueFrom(merged))), {
        verify: () => merged.next(id),
      });
    const order = [];
    merged.subscribe((id) => order.push(id));
    await defineHarness({
      agents: {},
      run: ({ task }) => Promise.all(['A', 'B'].map((id) => task(id, () => work(id)))),
    })
      .create(undefined, options)
      .run();
    return order;
  };
  expect(await mergeOrder({ cwd, record }, true)).toEqual(['B', 'A']);
  expect(await mergeOrder({ cwd, resume: record })).toEqual(['B', 'A']);
  expect(await mergeOrder({ cwd: copies[0], mode: 'replay', recording: record })).toEqual(['B', 'A']);
});

// Takes a minute or two for each mode: CANCEL_SWEEP=parallel npx jest spec/workflows/commands -t sweep
// With CANCEL_DELAY=3, each cancel comes that many milliseconds after its event.
const { CANCEL_SWEEP: swept, CANCEL_DELAY: delay } = process.env;
if (swept)
  it('sweep: a cancel at any event leaves the files in order', async () => {
    const { cwd, record } = project();
    const { events } = await run(MODES[swept], { cwd, record });
    const end = events.findIndex(({ topic, id }) => topic === 'task:complete' && id === 'T1');
    const own = events
      .slice(0, end)
      .filter(({ metadata, callId }) => metadata.taskId === 'T1' || /T1$/.test(callId));
    const send = delay ? (act) => setTimeout(act, Number(delay)) : undefined;
    const failures = {};
    for (const moment of new Set(own.map(nameOf)))
      await cancelAt(swept, moment, send).catch(({ message }) => (failures[moment] = message));
    expect(failures).toEqual({});
  }, 900_000);
