import { EventEmitter } from 'node:events';
import { inspect } from 'node:util';
import { Agent, check, createContainer, defineHarness, shellRunner } from '@openharness/sdk';
import { concatMap, of } from 'rxjs';
import { Echo, harnessOf, ran, reply, withTopic } from './runs';

const refusal = (text) =>
  expect.objectContaining({ code: 'INVALID_USAGE', message: expect.stringContaining(text) });
const refusalOf = (option, value) => refusal(`The option ${option} is ${inspect(value)}. Make it `);
/** One row for each value of each option. */
const rows = (values: Record<string, unknown[]>) =>
  Object.entries(values).flatMap(([option, all]) => all.map((value): [string, unknown] => [option, value]));
const create = (options) => harnessOf(() => 1, options);

/** The request that reaches the runner when an agent that may edit is asked. */
async function requestOf(options, callOptions = {}) {
  let request;
  const runner = (given) => ((request = given), of(reply('{}')));
  await harnessOf(({ agents }) => agents.echo.ask('hi', { access: 'edit', ...callOptions }), {
    runner,
    ...options,
  }).run();
  return request;
}

describe('the options of a harness', () => {
  it.each(
    rows({
      name: [{}, () => 'name'],
      mode: ['Replay', '', null],
      record: ['', 'false', 'true', true, false, 1, {}, [''], ['a.jsonl', undefined]],
      resume: ['', 'false', null, true, false, ['a.jsonl']],
      budget: [5, '5', { dollars: 5 }, new Map([['usd', 5]]), Promise.resolve({ usd: 5 })],
      runner: ['claude', '', false, 0, {}],
      model: [5, false, true, NaN, {}],
      cwd: [null, false, 5, ['a'], new URL('file:///a')],
      allowAll: ['false', 'FALSE', '0', 'no', 'off', 'undefined', ' ', -1, [], {}, () => false],
      allowedTools: ['Bash', null, [5], [true], [{ name: 'Bash' }]],
      addDirs: ['/data', [''], [5]],
      narrator: ['false', false, null],
      overrides: [null, 5, () => ({}), new Map()],
      history: ['false', 'true', ' ', -1, NaN, [], {}],
      events: ['false', 5, () => {}, [() => {}]],
      signal: ['false', true, 5, ['a'], {}, new AbortController()],
    }),
  )('refuse %s: %p, at create()', (option, value) => {
    expect(() => create({ [option]: value })).toThrow(refusalOf(option, value));
    const Defined = defineHarness({ agents: {}, run: () => 1, [option]: value });
    expect(() => Defined.create()).toThrow(refusalOf(option, value));
    expect(() => createContainer({ [option]: value })).toThrow(refusalOf(option, value));
  });

  it.each(['', false, 5, {}])('refuse recording: %p only in a replay, which reads it', async (recording) => {
    expect(() => create({ mode: 'replay', recording })).toThrow(refusalOf('recording', recording));
    expect((await create({ recording }).run()).result).toBe(1);
  });

  it('let a replay leave out the runner and the model by a condition', () => {
    expect(() => create({ mode: 'replay', runner: false, model: false })).not.toThrow();
  });

  it.each(rows({ onNarrative: ['false', 0], onTask: ['log', {}], onError: [[() => {}]] }))(
    'refuse the handler %s: %p',
    (key, value) => {
      expect(() => create({ events: { [key]: value } })).toThrow(refusalOf(`events.${key}`, value));
    },
  );

  it('refuse handlers that would never be called', () => {
    class Logger {
      onTask() {}
    }
    expect(() => create({ events: new Logger() })).toThrow(refusal('events.onTask'));
    expect(() => create({ events: { task() {} } })).toThrow(refusal('no option "task"'));
    expect(() => create({ events: { onTask() {}, onEnd() {} } })).toThrow(refusal('no option "onEnd"'));
  });

  it('take handlers from an object that also keeps data', async () => {
    class Counter {
      count = 0;
      onTask = () => this.count++;
    }
    const events = new Counter();
    await ran(({ task }) => task('a', () => 1), { events });
    expect(events.count).toBe(2);
  });

  it.each([[false], ['fake'], [Echo], [() => 'reply'], [Promise.resolve({})]])(
    'refuse the stand-in %p',
    (echo) => {
      expect(() => create({ overrides: { echo } })).toThrow(refusalOf('overrides.echo', echo));
    },
  );

  it('take a class with static methods as a stand-in', async () => {
    const echo = class {
      static execute = () => 'static';
    };
    expect((await ran(({ agents }) => agents.echo.execute(), { overrides: { echo } })).result).toBe('static');
  });

  it.each([[null], [() => of(reply(''))], [Promise.resolve({})]])('are not %p', (options) => {
    expect(() => create(options)).toThrow(refusal('The options of a harness are'));
  });

  it('may be the index that map() passes', () => {
    const { create } = defineHarness({ agents: {}, run: () => 1 });
    expect(['a', 'b'].map(create as never)).toHaveLength(2);
  });

  it.each([true, 'true', 'TRUE', '1', 'yes', 'on', 1])('read allowAll: %p as yes', async (allowAll) => {
    expect((await requestOf({ allowAll })).access).toBe('all');
  });

  it.each([false, 0, '', null, NaN])('read allowAll: %p as no', async (allowAll) => {
    expect((await requestOf({ allowAll })).access).toBe('edit');
  });

  it.each([
    ['1', 1],
    ['10', 2],
    [Infinity, 2],
    ['0', 0],
    ['', 0],
    [null, 0],
  ])('read history: %p as keeping %i events of two', async (history, count) => {
    expect((await create({ history }).run()).events).toHaveLength(count);
  });

  it.each(
    rows({
      name: ['', 5, null],
      record: [null, []],
      budget: [null, {}, { usd: undefined, calls: Infinity }],
      model: ['', null],
      cwd: [''],
      allowedTools: [[''], ['Read', false, undefined], ['Read', ['Grep']]],
      overrides: [false, {}, { echo: null }, { echo: undefined }],
      events: [null, false, '', { onTask: null, onPhase: true, onStep: '', onNarrative: 'true' }],
      signal: [null, false, '', new EventEmitter()],
    }),
  )('still run with %s: %p', async (option, value) => {
    expect(await requestOf({ [option]: value })).toMatchObject({ prompt: 'hi', access: 'edit' });
  });
});

describe('the options of a call', () => {
  it.each(
    rows({
      allowedTools: ['Bash', true, {}, [5]],
      maxCostUsd: ['five', '', NaN, true, false, [5], [-1], {}],
      model: [5, false, {}],
      cwd: [null, 5],
      signal: ['false', true, new AbortController()],
      systemPrompt: [null, 5, ['a']],
      input: [5, {}],
    }),
  )('refuse %s: %p, before the call starts', async (option, value) => {
    const { error, events } = await ran(({ agents }) => agents.echo.ask('hi', { [option]: value }));
    expect(error).toEqual(refusalOf(option, value));
    expect(withTopic(events, 'agent:session_start')).toEqual([]);
  });

  it.each([null, 'opus', 5000])('are not %p', (options) => {
    expect(() => new Agent().ask$('hi', options as never)).toThrow(refusal('The options of a call are'));
  });

  it.each([
    [{ allowedTools: new Set(['Bash']) }, 'allowedTools', ['Bash']],
    [{ allowedTools: '' }, 'allowedTools', undefined],
    [{ allowedTools: null }, 'allowedTools', undefined],
    [{ model: null }, 'model', undefined],
    [{ model: '' }, 'model', ''],
    [{ signal: null, input: null, cwd: '' }, 'cwd', process.cwd()],
    [{ maxCostUsd: -1 }, 'maxCostUsd', -1],
    [{ temperature: 0 }, 'temperature', 0],
  ])('still take %p', async (options, key, expected) => {
    expect((await requestOf({}, options))[key]).toEqual(expected);
  });

  it.each([
    ['5', undefined, 5],
    ['5', { usd: 9 }, 5],
    [null, undefined, undefined],
    [null, { usd: 9 }, 9],
  ])('read maxCostUsd: %p under the budget %p as %p', async (maxCostUsd, budget, expected) => {
    expect((await requestOf({ budget }, { maxCostUsd })).maxCostUsd).toBe(expected);
  });

  it('may leave out the system prompt by a condition beside a schema', async () => {
    const schema = { '~standard': { version: 1, vendor: 'spec', validate: (value) => ({ value }) } };
    expect((await requestOf({}, { schema, systemPrompt: false })).systemPrompt).not.toContain('false');
  });
});

describe('a time limit', () => {
  const checked = (command, options?) => ran(() => check(command, options));

  it.each([['0'], [' '], ['30s'], ['false'], [true], [-1], [NaN], [[]], [{}]])('is not %p', async (limit) => {
    for (const option of ['timeoutMs', 'idleTimeoutMs', 'backgroundTimeoutMs'])
      expect(() => shellRunner('claude', { [option]: limit })).toThrow(refusalOf(option, limit));
    const { error, lines } = await checked('true', { timeoutMs: limit });
    expect([error, lines]).toEqual([refusalOf('timeoutMs', limit), []]);
  });

  it.each([0, null, false, '', Infinity, '5000'])('may be %p', async (timeoutMs) => {
    expect(() => shellRunner('claude', { timeoutMs } as never)).not.toThrow();
    expect((await checked('sleep 0.05', { timeoutMs })).result.passed).toBe(true);
  });

  it('holds when it is text', async () => {
    expect((await checked('sleep 30', { timeoutMs: '50' })).result.output).toBe('It timed out after 0.05 s.');
  });

  it('is not the index that concatMap passes to a check', async () => {
    const { result } = await ran(() => of('false', 'true').pipe(concatMap(check as never)));
    expect(result).toMatchObject({ passed: true });
  });

  it('does not stand in the place of the options', async () => {
    expect(() => shellRunner('claude', 5000 as never)).toThrow(refusal('The options of a runner are 5000.'));
    expect((await checked('true', 5000)).error).toEqual(refusal('The options of a check are 5000.'));
  });
});

it('refuses a runner with no name or no environment, and a check that is no line of shell', async () => {
  expect(() => shellRunner(undefined)).toThrow(refusalOf('name', undefined));
  expect(() => shellRunner('claude', { env: null })).toThrow(refusalOf('env', null));
  const { error } = await ran(() => check(['npm', 'test'] as never));
  expect(error).toEqual(refusalOf('command', ['npm', 'test']));
});
