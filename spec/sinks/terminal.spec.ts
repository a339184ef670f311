import { AsyncResource } from 'node:async_hooks';
import { Writable } from 'node:stream';
import { CodingAgent, consoleSink, defineHarness, HarnessError, waitOutLimits } from '@openharness/sdk';
import { Terminal } from '@xterm/headless';
import { Subject } from 'rxjs';
import { until } from '../support/exec';

/** A run of these tasks, all at once, on an emulated terminal. `agents[id]` speaks for each task's Coder. */
function onScreen(descriptions, { cols = 70, rows = 24, verbose = false, id = undefined } = {}) {
  const screen = new Terminal({ cols, rows, convertEol: true, allowProposedApi: true });
  let raw = '';
  const write = (chunk, _, done) => ((raw += chunk), screen.write(chunk, done));
  const stream = Object.assign(new Writable({ write }), { isTTY: true, columns: cols, rows });
  const [agents, emits] = [{}, {}];
  const harness = defineHarness({
    agents: { coder: CodingAgent },
    runner: waitOutLimits(({ taskId }) => (agents[taskId] = new Subject())),
    narrator: 'off',
    run: ({ agents, phase, task, emit }) =>
      phase('Build', async () => {
        const work = (id) => {
          emits[id] = AsyncResource.bind(emit);
          return agents.coder.execute(id);
        };
        await Promise.allSettled(
          descriptions.map((description, i) =>
            task(id ?? `T${i + 1}`, () => work(`T${i + 1}`), { description }),
          ),
        );
      }),
  }).create();
  const ended = harness
    .pipeTo(consoleSink({ stream, verbose, live: true }))
    .run()
    .catch(() => {});

  const buffer = () => screen.buffer.active;
  const text = () =>
    Array.from({ length: buffer().length }, (_, y) => buffer().getLine(y).translateToString(true))
      .join('\n')
      .trimEnd();
  return {
    ...{ harness, ended, agents, emits, text, raw: () => raw, screen },
    shows: (pattern) => until(() => pattern.test(text())),
    finish: (id) =>
      agents[id].next({
        kind: 'session_end',
        output: '',
        usage: { inputTokens: 1, outputTokens: 1, costUsd: 0.25 },
      }),
    resize(columns) {
      screen.resize(columns, rows);
      Object.assign(stream, { columns }).emit('resize');
    },
  };
}

afterEach(() => delete process.env.NO_COLOR);

it('scrolls finished work up, above each running task with its attempt and latest narrative', async () => {
  const run = onScreen(['one', 'two', 'three']);
  await run.shows(/0\/3/);
  run.finish('T1');
  run.agents['T3'].error(new Error('broke'));
  run.emits['T2']('harness:status', { message: 'Again.', attempt: 2 });
  for (const text of ['I read.', 'I write.']) run.emits['T2']('narrative', { agent: 'Coder', text });

  await run.shows(/1\/3 · 1 failed/);
  expect(run.text()).toMatch(
    /● \[T1\] one\n[^]*\n\n {2}\S \[T2\] two +attempt 2 · Coder · \S+s\n {4}💭 ?I write\.\n {2}█{10}▓{10}░{10} {2}1\/3 · 1 failed · \S+s · \$0\.25$/,
  );
  expect(run.text()).toContain('✗ [T3] three\n    [T3] broke');

  run.finish('T2');
  await run.ended;
  expect(run.text()).toMatch(/Summary: 2\/3 passed, 1 failed$/);
  expect(run.text()).not.toMatch(/[█░]|I write/);
});

it('gives tasks that share an id a line each', async () => {
  const run = onScreen(['one', 'two'], { id: 'T1' });
  await run.shows(/0\/2/);
  run.emits['T1']('narrative', { agent: 'Coder', text: 'I read.' });
  await run.shows(/\[T1\] one .*\n.*I read\.\n.*\[T1\] two /);
  run.harness.abort();
  await run.ended;
});

it('shows a wait with its end', async () => {
  const run = onScreen(['one']);
  await run.shows(/0\/1/);
  const end = new Date(Date.now() + 3_000_000);
  run.agents['T1'].error(new HarnessError('AGENT_RATE_LIMITED', 'limit', { until: end }));
  await run.shows(/left\)/);
  expect(run.text()).toContain(`\n    waits until ${end.toTimeString().slice(0, 8)} (`);
  run.harness.abort();
  await run.ended;
});

it('leaves nothing behind as the window changes, with wide characters too', async () => {
  const run = onScreen(['漢字'.repeat(40), `${'👩‍💻 é'.repeat(30)}`]);
  for (const columns of [70, 31, 12, 100]) {
    await run.shows(/0\/2/);
    run.resize(columns);
    const drawn = run.raw().length;
    await until(() => run.raw().slice(drawn).split('\x1b[?25h').length > 2);
    expect(run.text().match(/\[T|0\/2/g)).toEqual(['[T', '[T', '0/2']);
    expect(run.text()).toContain('▶ Build');
  }
  expect(run.text()).toMatch(/\[T1\] (漢字)+漢?… +Coder · /);
  run.harness.abort();
  await run.ended;
});

it('fits many tasks into a low window', async () => {
  const run = onScreen(Array(30).fill('task'), { rows: 10 });
  await run.shows(/0\/30/);
  expect(run.text()).toMatch(/▶ Build\n\n.*T1.*\n.*T2.*\n {2}… 28 more at work\n.*0\/30[^\n]*$/);
  run.harness.abort();
  await run.ended;
});

it('has the cursor shown and wrapping on after every write, and ends below its output', async () => {
  const run = onScreen(['one']);
  await run.shows(/0\/1/);
  const modes = () =>
    run
      .raw()
      .match(/\?(25|7)[hl]/g)
      .slice(-2);
  expect(modes()).toEqual(['?7h', '?25h']);
  run.harness.abort();
  await run.ended;
  expect([modes(), run.screen.buffer.active.cursorY]).toEqual([
    ['?7h', '?25h'],
    run.text().split('\n').length,
  ]);
});

it.each([
  ['', true],
  ['1', false],
])('with NO_COLOR=%j, colour is %j', async (value, isColoured) => {
  process.env.NO_COLOR = value;
  const run = onScreen(['one']);
  await run.shows(/0\/1/);
  run.finish('T1');
  await run.ended;
  expect(/\[\d+m/.test(run.raw())).toBe(isColoured);
});

it("lets no agent's escape code through, and shows its text and tools when verbose", async () => {
  const evil = 'a\x1b]0;title\x07\x1b[2J\x9b2J\x1bc\bz';
  const run = onScreen([evil], { verbose: true });
  await run.shows(/0\/1/);
  run.emits['T1']('narrative', { agent: evil, text: evil });
  run.agents['T1'].next({ kind: 'text', text: evil });
  run.agents['T1'].next({ kind: 'tool_call', id: '1', name: 'Read', input: { path: evil } });
  run.agents['T1'].error(new Error(evil));
  await run.ended;
  expect(run.text()).toMatch(/\[T1\] \[Coder\] az\n.*\[Coder\] Read/);
  for (const code of ['\x1b]', '\x1b[2J', '\x9b', '\x1bc', '\x07', '\b'])
    expect(run.raw()).not.toContain(code);
});
