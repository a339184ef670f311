import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import type * as Anthropic from '@ai-sdk/anthropic';
import { lastValueFrom, of, toArray } from 'rxjs';
import { Agent, CodingAgent, defineHarness, PlannerAgent, ReviewAgent } from '../../../src';
import { aiSdkRunner, readOnlyTools } from '../../../src/ai';
import { folder } from '../../support/folders';
import { requireEsm } from '../../support/requireEsm';
import { startStandInModel, uses } from '../../support/standInModel';

jest.mock('ai', () => require('../../support/requireEsm').requireEsm('ai'));

const { jsonSchema, simulateReadableStream } = requireEsm('ai');
const { MockLanguageModelV4 } = requireEsm('ai/test');
const { createAnthropic }: typeof Anthropic = requireEsm('@ai-sdk/anthropic');

const MODEL = 'claude-sonnet-4-5';
let standIn, script, provider, model;
beforeAll(async () => {
  standIn = await startStandInModel((request) => script(request));
  provider = createAnthropic({ baseURL: `${standIn.url}/v1`, apiKey: 'made-up' });
  model = provider(MODEL);
});
beforeEach(() => {
  script = () => ({ text: 'Done' });
  standIn.requests.length = 0;
});
afterAll(() => standIn.close());

const tool = (more = {}) => ({ inputSchema: jsonSchema({ type: 'object' }), execute: () => 'ok', ...more });
const toolsNamed = (names) => Object.fromEntries(names.split(' ').map((name) => [name, tool()]));
const read = { name: 'readFile', input: {} };

function call(options, request = {}, using = model) {
  const { signal } = new AbortController();
  const defaults = {
    callId: 'Judge#1',
    agent: 'Judge',
    prompt: 'Hi',
    cwd: '.',
    signal,
    access: 'read',
  } as const;
  return lastValueFrom(aiSdkRunner(using, options)({ ...defaults, ...request }).pipe(toArray()));
}

function create(run, options) {
  const agents = {
    judge: class Judge extends Agent {},
    planner: PlannerAgent,
    reviewer: ReviewAgent,
    coder: CodingAgent,
  };
  const events = [];
  const harness = defineHarness({ agents, run }).create(undefined, options);
  return { harness: harness.on('*', (event) => events.push(event)), events };
}

it('reports reasoning, text, tools and their errors, and replies with the last text and all the tokens', async () => {
  const tools = {
    readFile: tool({ execute: () => ({ lines: 2 }) }),
    grep: tool({
      async *execute() {
        yield 'Searching';
        throw new Error('Broke');
      },
    }),
  };
  const turns = [
    { thinking: 'Hm', text: 'Looking', tools: [read] },
    { tools: [{ name: 'grep', input: { a: 1 } }] },
  ];
  script = ({ turn }) => turns[turn] ?? { text: 'Done' };
  expect(await call({ tools, temperature: 0.5 }, { systemPrompt: 'Be fair', deltas: true })).toEqual([
    { kind: 'thinking', text: 'Hm' },
    { kind: 'text_delta', text: 'Looking' },
    { kind: 'text', text: 'Looking' },
    { kind: 'tool_call', id: 'toolu_1_0', name: 'readFile', input: {} },
    { kind: 'tool_result', id: 'toolu_1_0', output: '{"lines":2}', isError: false },
    { kind: 'tool_call', id: 'toolu_2_0', name: 'grep', input: { a: 1 } },
    { kind: 'tool_progress', id: 'toolu_2_0', text: 'Searching' },
    { kind: 'tool_result', id: 'toolu_2_0', output: 'Broke', isError: true },
    { kind: 'text_delta', text: 'Done' },
    { kind: 'text', text: 'Done' },
    { kind: 'session_end', output: 'Done', usage: { inputTokens: 3000, outputTokens: 150 } },
  ]);
  expect(standIn.requests[0]).toMatchObject({ system: 'Be fair', prompt: 'Hi', body: { temperature: 0.5 } });
});

it('fails a call in which the model only thinks', async () => {
  script = () => ({ thinking: 'Hm' });
  await expect(call({}, { access: 'none' })).rejects.toMatchObject({ code: 'AGENT_NO_RESULT' });
});

describe('access', () => {
  const tools = toolsNamed('read_file writeFile bash weather');

  it.each([
    [{ access: 'none' }, {}, ''],
    [{ access: 'read' }, {}, 'read_file'],
    [{ access: 'read' }, { weather: 'none', read_file: 'edit', bash: 'read' }, 'bash weather'],
    [{ access: 'edit' }, {}, 'read_file weather writeFile'],
    [{ access: 'edit', allowedTools: ['bash(npm test)'] }, {}, 'read_file weather writeFile'],
    [{ access: 'edit', allowedTools: ['bash'] }, {}, 'bash read_file weather writeFile'],
    [{ access: 'all' }, {}, 'bash read_file weather writeFile'],
  ])('%j with toolAccess %j gets the tools "%s"', async (request, toolAccess, offered) => {
    await call({ tools, toolAccess }, request);
    expect(standIn.requests[0].tools.sort().join(' ')).toBe(offered);
  });

  it.each([
    ['read', undefined, /needs to read files.*readOnlyTools.*access: 'none'/],
    ['read', 'writeFile', /needs to read files/],
    ['read', 'readAndDeleteFile', /toolAccess: \{ readAndDeleteFile:/],
    ['edit', 'readFile weather', /needs to edit files.*another runner/],
    ['edit', 'readFile bash', /needs to edit files/],
    ['all', 'readFile', /needs to edit files/],
  ])('%s with the tools %s is refused before any request', async (access, names, message) => {
    await expect(call({ tools: names && toolsNamed(names) }, { access })).rejects.toMatchObject({
      code: 'INVALID_USAGE',
      message: expect.stringMatching(message),
    });
    expect(standIn.requests).toEqual([]);
  });

  it('says which tools a call that reads is not given', async () => {
    const { harness, events } = create(({ agents }) => agents.judge.ask('Hi'), {
      runner: aiSdkRunner(model, { tools }),
    });
    await harness.run();
    expect(events.find(({ topic }) => topic === 'harness:status').message).toContain('might write: weather.');
  });
});

describe('a call that stops short fails', () => {
  const usage = { inputTokens: { total: 7 }, outputTokens: { total: 3 } };
  const ending = (unified, raw?) => ({ type: 'finish', finishReason: { unified, raw }, usage });
  const streaming = (...last) => {
    const text = [
      { type: 'text-start', id: '1' },
      { type: 'text-delta', id: '1', delta: 'Hal' },
    ];
    return new MockLanguageModelV4({
      doStream: { stream: simulateReadableStream({ chunks: [...text, ...last] }) },
    });
  };

  it.each([
    [
      'at the token limit',
      [ending('length')],
      { code: 'AGENT_FAILED', usage: { inputTokens: 7, outputTokens: 3 } },
    ],
    ['at a content filter', [ending('content-filter')], { message: expect.stringContaining('refused') }],
    ['when the stream breaks off', [], { code: 'AGENT_NO_RESULT' }],
    [
      'at an error in the stream',
      [{ type: 'error', error: { type: 'overloaded_error', message: 'Busy' } }],
      { code: 'AGENT_OVERLOADED' },
    ],
  ])('%s', async (_, last, failure) => {
    await expect(call({}, { access: 'none' }, streaming(...last))).rejects.toMatchObject(failure);
  });

  it("but not for a reason that is a local server's own", async () => {
    expect((await call({}, { access: 'none' }, streaming(ending('other', 'eos')))).at(-1).output).toBe('Hal');
  });

  it('at the step limit', async () => {
    script = () => ({ text: 'Nearly', tools: [read] });
    await expect(call({ tools: toolsNamed('readFile'), maxSteps: 2 })).rejects.toMatchObject({
      code: 'AGENT_FAILED',
      message: expect.stringContaining('after 2 steps. Raise maxSteps'),
      usage: { inputTokens: 2000, outputTokens: 100 },
    });
  });

  it.each([
    [{ needsApproval: true }, 'readFile needs approval'],
    [{ execute: undefined }, 'Give it an execute function'],
  ])('at a tool with %p', async (more, message) => {
    script = uses(read);
    await expect(call({ tools: { readFile: tool(more) } })).rejects.toThrow(message);
  });
});

describe("a provider's error", () => {
  it("has the end of the limit and the earlier steps' tokens, after the SDK's own retries", async () => {
    const headers = [{ 'retry-after-ms': '1' }, { 'retry-after': 'Wed, 01 Jan 2200 00:00:00 GMT' }];
    script = ({ turn }) => (turn === 0 ? { tools: [read] } : { status: 429, headers: headers.shift() });
    await expect(call({ tools: toolsNamed('readFile'), maxRetries: 1 })).rejects.toMatchObject({
      code: 'AGENT_RATE_LIMITED',
      until: new Date('2200-01-01T00:00:00Z'),
      usage: { inputTokens: 1000, outputTokens: 50 },
    });
  });

  it.each([
    [401, 'AGENT_LOGIN'],
    [404, 'AGENT_MODEL_UNKNOWN'],
    [500, 'AGENT_UNREACHABLE'],
    [400, 'AGENT_FAILED'],
  ])('with the status %i is %s', async (status, code) => {
    script = () => ({ status });
    await expect(call({ maxRetries: 0 }, { access: 'none' })).rejects.toMatchObject({ code });
  });

  it('is an outage if the connection is refused', async () => {
    const closed = await startStandInModel(script);
    await closed.close();
    const unreachable = createAnthropic({ baseURL: closed.url, apiKey: 'made-up' })(MODEL);
    await expect(call({ maxRetries: 0 }, { access: 'none' }, unreachable)).rejects.toMatchObject({
      code: 'AGENT_UNREACHABLE',
    });
  });
});

describe('in a run', () => {
  it('plans and reviews from the files of each call, on its own model', async () => {
    const cwd = folder({ 'a.txt': 'Outer', 'inner/a.txt': 'Inner' });
    script = ({ toolResults: [file] }) =>
      file
        ? {
            text: JSON.stringify({
              tickets: [{ id: 1, title: file.output, description: '' }],
              passed: true,
              feedback: file.output,
            }),
          }
        : { tools: [{ name: 'readFile', input: { path: 'a.txt' } }] };
    const run = async ({ agents }) => [
      await agents.planner.plan('Plan'),
      await agents.reviewer.review('T', '', { cwd: 'inner' }),
    ];
    const { harness } = create(run, {
      cwd,
      model: 'opus',
      runner: aiSdkRunner(model, { tools: readOnlyTools }),
    });
    expect((await harness.run()).result).toMatchObject([
      { tickets: [{ title: 'Outer' }] },
      { feedback: 'Inner' },
    ]);
    expect(standIn.requests.map((request) => request.model)).toEqual(Array(4).fill(MODEL));
  });

  it('narrates for another runner, with no warning about the budget', async () => {
    script = () => ({ text: 'I am done.' });
    const runner = () =>
      of({ kind: 'session_end', output: 'Done', usage: { inputTokens: 1e6, outputTokens: 1, costUsd: 1 } });
    const options = { runner, model: 'opus', narrator: aiSdkRunner(model), budget: { usd: 5 } };
    const { harness, events } = create(({ agents }) => agents.coder.execute('Do it'), options);
    await harness.run();
    const told = events.filter(({ topic }) => topic === 'agent:narrative' || topic === 'harness:status');
    expect(told).toMatchObject([{ text: 'I am done.' }]);
    expect(standIn.requests).toMatchObject([{ model: MODEL, tools: [] }]);
  });

  it('counts tokens toward the budget, and says that dollars cannot limit it', async () => {
    const run = async ({ agents }) => {
      for (;;) await agents.judge.ask('Hi', { access: 'none' });
    };
    const { harness, events } = create(run, { runner: aiSdkRunner(model), budget: { tokens: 2000, usd: 1 } });
    await expect(harness.run()).rejects.toThrow('2100 are used');
    expect(events.find(({ topic }) => topic === 'harness:status').message).toMatch(/no cost.*budget\.tokens/);
  });

  it('keeps the tokens of a cancelled call, and waits for its tool to stop', async () => {
    script = uses(read);
    let hasStopped = false;
    const execute = async (_, { abortSignal }) => {
      harness.abort();
      await setTimeout(50);
      hasStopped = abortSignal.aborted;
    };
    const runner = aiSdkRunner(model, { tools: { readFile: tool({ execute }) } });
    const { harness, events } = create(({ agents }) => agents.judge.ask('Hi'), { runner });
    await expect(harness.run()).rejects.toMatchObject({ code: 'ABORTED' });
    expect(hasStopped).toBe(true);
    expect(events.at(-2)).toMatchObject({ cancelled: true, usage: { inputTokens: 1000, outputTokens: 50 } });
  });
});

it("takes a function that chooses the model by the request's name for it", async () => {
  await call({}, { access: 'none', model: 'claude-haiku-4-5' }, (request) => provider(request.model));
  expect(standIn.requests[0].model).toBe('claude-haiku-4-5');
});

it('refuses a name or a provider as the model, and an option that it does not know', () => {
  expect(() => aiSdkRunner('haiku' as never)).toThrow("Make it a provider's model");
  expect(() => aiSdkRunner(provider)).toThrow("Make it a provider's model");
  expect(() => aiSdkRunner(model, { tool: {} } as never)).toThrow('There is no option "tool"');
  expect(() => aiSdkRunner(model, { toolAccess: { a: 'write' as never } })).toThrow('The option toolAccess');
});

describe('readOnlyTools', () => {
  async function open(files, addDirs?) {
    const root = folder(files);
    symlinkSync(join(root, 'project-2'), join(root, 'project/link'));
    const tools = await readOnlyTools({
      cwd: join(root, 'project'),
      addDirs: addDirs?.map((dir) => join(root, dir)),
    });
    return (name, input) => tools[name].execute(input, {} as never);
  }

  it('lists, searches, and reads a long file in parts', async () => {
    const use = await open({
      'project/src/a.ts': 'one\ntwo.',
      'project/node_modules/b.js': 'two.',
      'project/long': `${'x'.repeat(50_000)}rest`,
      'project-2/c': 'two.',
    });
    expect(await use('listFiles', {})).toBe('link\nlong\nnode_modules/\nsrc/');
    expect(await use('searchFiles', { text: 'two.' })).toBe('src/a.ts:2: two.');
    expect(await use('readFile', { path: 'long' })).toMatch(/x\n.*offset 50000/);
    expect(await use('readFile', { path: 'long', offset: 50_000 })).toBe('rest');
  });

  it('tells a model which input it has left out', async () => {
    const use = await open({ 'project/a': 'hi' });
    await expect(use('searchFiles', { query: 'hi' })).rejects.toThrow('Give "text"');
  });

  it('reaches nothing outside the project but the added folders', async () => {
    const use = await open({ 'project/a': '', 'project-2/c': 'Private', 'docs/d': 'Shared' }, ['docs']);
    for (const name of ['readFile', 'listFiles', 'searchFiles'])
      for (const path of ['../project-2/c', 'link/c', '..'])
        await expect(use(name, { path, text: 'P' })).rejects.toThrow('outside the project');
    expect(await use('readFile', { path: '../docs/d' })).toBe('Shared');
  });
});
