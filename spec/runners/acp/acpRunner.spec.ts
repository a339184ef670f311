import '../esmPeers';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { Agent, conversation, defineHarness } from '@openharness/sdk';
import { acpRunner } from '@openharness/sdk/acp';
import { takeTurn } from '../../../src/runners/acp/takeTurn';
import { Run } from '../../../src/scope/Run';
import { read } from '../../support/exec';
import { folder } from '../../support/folders';
import { install, isRunning, requestIn, settle } from '../scripts';

const AGENT = join(__dirname, 'fixtures/scriptedAgent.mjs');
const PROMPT = 'session/prompt';
const CAN_FORK = {
  initialize: 'return { protocolVersion: 1, agentCapabilities: { sessionCapabilities: { fork: {} } } }',
};
const costs = (amount, currency = 'USD') =>
  `tell('usage_update', { cost: { amount: ${amount}, currency: '${currency}' } });`;

/** An agent that runs this code for each method, or only for the prompt. */
function scripted(script, { command = [process.execPath, AGENT] as string | string[], ...options } = {}) {
  const logs = folder();
  const SCRIPT = JSON.stringify(typeof script === 'string' ? { [PROMPT]: script } : script);
  const runner = acpRunner(command, {
    ...options,
    env: { PATH: process.env.PATH, SCRIPT, LOG: join(logs, 'log') },
  });
  const heard = () =>
    existsSync(join(logs, 'log'))
      ? read(logs, 'log')
          .trim()
          .split('\n')
          .map((line) => JSON.parse(line))
      : [];
  return { runner, heard };
}

async function call(script, { cwd = folder(), ...request }: Record<string, unknown> = {}, options = {}) {
  const { runner, heard } = scripted(script, options);
  const run = new Run(String(cwd));
  const statuses = [];
  run.bus.events$.subscribe((event) => statuses.push(event));
  const settled = await run.root.enter(() => settle(runner(requestIn(cwd, request))));
  return { ...settled, statuses, cwd, heard: heard() };
}

describe('the command', () => {
  it('is split at spaces outside quotes, and goes through no shell', async () => {
    const { heard } = await call({}, {}, { command: `node "${AGENT}" 'a b' --c="d e" $HOME ''` });
    expect(heard[0].args).toEqual(['a b', '--c=d e', '$HOME', '']);
  });

  it.each(['', '  ', 'agent "open', [], ['agent', 1], undefined].map((command) => [command]))(
    'may not be %j',
    (command) => {
      expect(() => acpRunner(command as string)).toThrow(expect.objectContaining({ code: 'INVALID_USAGE' }));
    },
  );

  it.each([
    ['no-such-agent acp', /no-such-agent is not on your PATH\. Install it/],
    ['./gemini --acp', /gemini is not a program.*npm install -g @google\/gemini-cli/],
  ])('is reported as missing: %s', async (command, message) => {
    const { error } = await call({}, {}, { command });
    expect(error).toMatchObject({ code: 'AGENT_NOT_INSTALLED', message: expect.stringMatching(message) });
  });

  it('is reported if it cannot start', async () => {
    const cwd = install(folder(), 'agent', '#!/no/such/shell\n');
    expect((await call({}, { cwd }, { command: './agent' })).error.code).toBe('AGENT_HARNESS_INVALID');
  });

  it.each(['./gemini --acp', './npx -y @google/gemini-cli@latest --acp', './env A=1 gemini --acp'])(
    'is known for Gemini CLI in %s',
    async (command) => {
      const cwd = install(folder(), command.split(' ')[0], `#!/bin/sh\nexec node '${AGENT}' "$@"\n`);
      const { heard } = await call({}, { cwd }, { command });
      const policy = heard[0].args.find((arg) => arg.startsWith('--admin-policy='));
      expect(policy).toMatch(/policy\.toml$/);
      expect(existsSync(policy.split('=')[1])).toBe(false);
    },
  );
});

describe('the session', () => {
  it('offers the program no files and no terminal, and refuses a request for them', async () => {
    const { heard, end, cwd } = await call(
      `const { error } = await ask('fs/write_text_file', { sessionId: 's', path: process.cwd() + '/a', content: '' });
       say(String(error.code))`,
    );
    expect(JSON.stringify(heard[0].params.clientCapabilities)).not.toContain('true');
    expect([end.output, readdirSync(String(cwd))]).toEqual(['-32601', []]);
  });

  it.each([
    ['edit', ['default']],
    ['all', []],
  ])('leaves a mode that does not ask, at access %s: %j', async (access, modes) => {
    const opens = `return { sessionId: 's', modes: { currentModeId: 'auto', availableModes: [{ id: 'default' }] } }`;
    const { heard } = await call({ 'session/new': opens }, { access });
    expect(heard.flatMap(({ params }) => params.modeId ?? [])).toEqual(modes);
  });

  it('names further folders to a program that takes them', async () => {
    const initialize = CAN_FORK.initialize.replace('fork', 'additionalDirectories');
    const { heard } = await call({ initialize }, { addDirs: ['/more'] });
    expect(heard[1].params.additionalDirectories).toEqual(['/more']);
  });

  it.each([
    [{}, /Name it in the command/],
    [
      {
        'session/new': `return { sessionId: 's', models: {} }`,
        'session/set_model': `throw { message: 'No such' }`,
      },
      /No such/,
    ],
  ])('sends no prompt if the model cannot be chosen', async (script, message) => {
    const { error, heard } = await call(script, { model: 'large' });
    expect(error).toMatchObject({ code: 'AGENT_MODEL_UNKNOWN', message: expect.stringMatching(message) });
    expect(heard.map(({ method }) => method)).not.toContain(PROMPT);
  });

  describe('of a conversation', () => {
    const forks = { ...CAN_FORK, 'session/fork': `say('Old'); return { sessionId: 's' }` };
    const next = (script, { end, cwd }, more = {}) =>
      call(script, { cwd, prompt: 'Whole', conversation: { message: 'New', session: end.session }, ...more });
    let first;
    beforeAll(async () => {
      first = await call(
        { ...forks, [PROMPT]: `${costs(2)} say('One')` },
        { conversation: { message: 'Do it' } },
      );
    });

    it.each([
      [3, 3],
      [2, 2],
      [0.5, 0.5],
    ])(
      'is forked, without its history in the events, and a total of $%d costs $%d',
      async (total, costUsd) => {
        const { events, heard } = await next({ ...forks, [PROMPT]: `${costs(total)} say('Two')` }, first);
        expect(heard.at(-1).params.prompt).toEqual([{ type: 'text', text: 'New' }]);
        expect(events).toMatchObject([{ text: 'Two' }, { output: 'Two', usage: { costUsd } }]);
      },
    );

    it('is replaced by the whole exchange when it is lost', async () => {
      const { end, heard, statuses } = await next(
        { ...forks, 'session/fork': `throw { message: 'Gone' }` },
        first,
      );
      expect([end.output, heard.at(-1).params.prompt[0].text]).toEqual(['Done', 'Whole']);
      expect(statuses).toMatchObject([{ message: expect.stringMatching(/could not be continued.*Gone/) }]);
    });

    it('is not forked in another folder', async () => {
      const { heard } = await next(forks, first, { cwd: folder() });
      expect([heard[1].method, heard[2].params.prompt[0].text]).toEqual(['session/new', 'Whole']);
    });
  });
});

describe('events', () => {
  it('join chunks, wait for the input of a tool, and skip what is unknown, broken or of another session', async () => {
    const { events, error } = await call(`
      console.log('A banner\\n{"broken\\n[1]\\n{"jsonrpc":"2.0"}');
      tell('agent_thought_chunk', { content: { text: 'H' } }); tell('agent_thought_chunk', { content: { text: 'm' } });
      say('Look'); tell('novel', {}); tell('agent_message_chunk', { content: 5 }); say('ing');
      send({ method: 'session/update', params: { sessionId: 'other', update: { sessionUpdate: 'agent_message_chunk', content: { text: 'No' } } } });
      const tool = (fields) => tell('tool_call_update', { toolCallId: 't', ...fields });
      const output = (text) => [{ type: 'content', content: { type: 'text', text } }];
      tell('tool_call', { toolCallId: 't', kind: 'search', title: 'grep', rawInput: {} });
      tool({ status: 'in_progress', kind: null, rawInput: { pattern: 'x' }, locations: [{ path: 'src' }] });
      tool({ content: output('one\\ntwo\\n') });
      tool({ status: 'failed', content: output('Bad') });
      say('First', { messageId: 'a' }); say('La', { messageId: 'b' }); say('st', { messageId: 'b' });`);
    expect(error).toBeUndefined();
    expect(events).toEqual([
      { kind: 'thinking', text: 'Hm' },
      { kind: 'text', text: 'Looking' },
      { kind: 'tool_call', id: 't', name: 'Grep', input: { path: 'src', pattern: 'x' } },
      { kind: 'tool_progress', id: 't', text: 'two' },
      { kind: 'tool_result', id: 't', output: 'Bad', isError: true },
      { kind: 'text', text: 'First' },
      { kind: 'text', text: 'Last' },
      { kind: 'session_end', output: 'Last' },
    ]);
  });

  it.each([
    [
      'beside',
      { inputTokens: 10, outputTokens: 5, cachedReadTokens: 90, thoughtTokens: 2, totalTokens: 107 },
      100,
      7,
    ],
    ['within', { inputTokens: 100, outputTokens: 5, cachedReadTokens: 90, totalTokens: 105 }, 100, 5],
    [
      'within, as are thoughts within the output, and',
      { inputTokens: 100, outputTokens: 50, thoughtTokens: 40, totalTokens: 150 },
      100,
      50,
    ],
    [
      'within, unlike thoughts, which are beside',
      { inputTokens: 100, outputTokens: 5, cachedReadTokens: 9, thoughtTokens: 40, totalTokens: 145 },
      100,
      45,
    ],
    ['absent from', { inputTokens: -100, outputTokens: '5' }, 0, 0],
  ])('count cached tokens that are %s the input once', async (_, usage, inputTokens, outputTokens) => {
    const { end } = await call(
      `${costs(0)} ${costs(9, 'EUR')} say('Done'); return { usage: ${JSON.stringify(usage)} }`,
    );
    expect(end.usage).toEqual({ inputTokens, outputTokens });
  });
});

describe('a request for permission', () => {
  const EDIT = `{ kind: 'edit', locations: [{ path: 'a' }] }`;

  it.each([
    ['edit', EDIT, 'allow_once'],
    ['all', `{ title: 'Anything' }`, 'allow_once'],
    ['read', EDIT, 'reject_once'],
    ['read', `${EDIT}, ['allow_once', 'reject_always']`, 'cancelled'],
    ['all', `${EDIT}, ['allow_always', 'reject_once']`, 'reject_once'],
    [
      'edit',
      `{ kind: 'edit', locations: [{ path: 'a' }], content: [{ type: 'diff', path: '/b', newText: '' }] }`,
      'reject_once',
    ],
    ['edit', `{ kind: 'execute', title: 'npm test' }`, 'reject_once'],
    ['edit', `{ kind: 'execute', rawInput: { command: 'npm test' } }`, 'allow_once'],
    ['edit', `{ title: 'Grep' }`, 'reject_once'],
    ['edit', `{ kind: 'execute', rawInput: { command: ['npm', 'test'] } }`, 'allow_once'],
    ['edit', `{ kind: 'execute', rawInput: { command: 'npm', args: ['test'] } }`, 'allow_once'],
    ['edit', `{ kind: 'execute', rawInput: { command: 'git status', args: ['more'] } }`, 'reject_once'],
    ['edit', `{ kind: 'execute', rawInput: { command: 'npm test', cwd: '/' } }`, 'reject_once'],
    ['edit', `{ kind: 'execute', rawInput: { command: 'cd "a b" && npm test' } }`, 'allow_once'],
    ['edit', `{ kind: 'execute', rawInput: { command: 'cd "../a b" && npm test' } }`, 'reject_once'],
    ['edit', `{ kind: 'move', rawInput: { path: 'a', destination: '/b' } }`, 'reject_once'],
    ['read', `{ kind: 'fetch', name: 'WebSearch' }`, 'allow_once'],
    ['read', `{ kind: 'fetch', title: 'WebSearch' }`, 'reject_once'],
    ['none', `{ kind: 'think' }`, 'allow_once'],
  ])('at access %s, for %s, gets %s', async (access, asked, answer) => {
    const { end } = await call(`say(await permission(${asked}))`, {
      access,
      allowedTools: ['Bash(npm test *)', 'Bash(git status)', 'WebSearch'],
    });
    expect(end.output).toBe(answer);
    expect(end.deniedTools?.length).toBe(answer === 'allow_once' ? undefined : 1);
  });

  it('is judged by what earlier updates said of its tool call', async () => {
    const { end } = await call(
      `tell('tool_call', { toolCallId: 't', ...${EDIT} }); say(await permission({}))`,
    );
    expect(end.output).toBe('allow_once');
  });

  it('may use the id of a tool call that has ended', async () => {
    const ended = `tell('tool_call', { toolCallId: 't', kind: 'read', status: 'completed' })`;
    expect((await call(`${ended}; say(await permission(${EDIT}))`)).end.output).toBe('allow_once');
  });

  it('fails the call, with advice, if the program ends its turn at the denial', async () => {
    const { error } = await call(
      `say('Testing'); await permission({ kind: 'execute', rawInput: { command: 'npm test' } })`,
    );
    expect(error).toMatchObject({
      code: 'AGENT_NO_RESULT',
      message: expect.stringMatching(/denied Bash \(npm test\).*--allowed-tools "Bash\(npm test \*\)"/),
    });
  });

  it.each([
    ['does not ask', 'read', '', 1],
    ['ignores the answer', 'read', `await permission(${EDIT});`, 1],
    ['does not ask for what it may do', 'edit', '', 0],
  ])('warns of a forbidden edit, and of no other, if the program %s', async (_, access, asks, warnings) => {
    const edits = `tell('tool_call', { toolCallId: 't', status: 'completed', ...${EDIT} }); say('Done')`;
    const { statuses } = await call(asks + edits, { access });
    const warning = {
      message: expect.stringMatching(/used Edit \(a\)/),
      metadata: { importance: 'critical' },
    };
    expect(statuses).toMatchObject(Array(warnings).fill(warning));
  });
});

describe('a call fails', () => {
  const QUOTA = 'You exceeded your current quota, please check your plan.';

  it.each([
    [{ 'session/new': `throw { code: -32000, message: 'Log in' }` }, 'AGENT_LOGIN', /It said: Log in/],
    [
      `throw { code: 400, message: 'API key not valid. Please pass a valid API key.' }`,
      'AGENT_LOGIN',
      /not valid/,
    ],
    [`throw { message: 'Internal error', data: { errorKind: 'rate_limit' } }`, 'AGENT_RATE_LIMITED', /later/],
    [
      `throw { code: 429, message: '${QUOTA} Please retry in 34.5s.' }`,
      'AGENT_RATE_LIMITED',
      /again after 2/,
    ],
    [`throw { message: 'Internal error', data: { details: '${QUOTA}' } }`, 'AGENT_NO_CREDIT', /quota/],
    [`throw { message: 'Internal error: Overloaded' }`, 'AGENT_OVERLOADED', /Overloaded/],
    [`throw { message: 'Internal error: Cannot connect to API: refused' }`, 'AGENT_UNREACHABLE', /refused/],
    [`say("You've hit your limit")`, 'AGENT_RATE_LIMITED', /hit your limit/],
    [{ initialize: 'return { protocolVersion: 2 }' }, 'AGENT_HARNESS_INVALID', /version 2/],
    [
      { initialize: `return { protocolVersion: 1, agentInfo: { name: 'OpenCode' } }` },
      'AGENT_HARNESS_INVALID',
      /without asking/,
    ],
    [`tell('tool_call', { toolCallId: 't', status: 'in_progress' })`, 'AGENT_NO_RESULT', /without a result/],
    [{ 'session/new': 'return {}' }, 'AGENT_FAILED', /no id/],
    [`say('Half'); return { stopReason: 'max_tokens' }`, 'AGENT_FAILED', /limit of tokens/],
    [`say('Half'); return { stopReason: 'novel' }`, 'AGENT_FAILED', /"novel"/],
    [`say('Half'); return { stopReason: undefined }`, 'AGENT_NO_RESULT', /without a result/],
    ['', 'AGENT_NO_RESULT', /without a result/],
    [`say('Half'); process.exit(0)`, 'AGENT_NO_RESULT', /without a result/],
    [{ initialize: `console.error('Bad flag'); process.exit(3)` }, 'AGENT_FAILED', /code 3: Bad flag/],
    [`say('Half'); process.kill(process.pid, 'SIGKILL')`, 'AGENT_FAILED', /killed by SIGKILL/],
    [`process.stdout.write('x'.repeat(65 * 2 ** 20)); await hang()`, 'AGENT_LINE_TOO_LONG', /64 MiB/],
  ])('after %j, with %s', async (script, code, message) => {
    expect((await call(script)).error).toMatchObject({ code, message: expect.stringMatching(message) });
  });

  it('when the program never answers', async () => {
    const { error } = await call({ initialize: 'await hang()' }, {}, { idleTimeoutMs: 300 });
    expect(error.code).toBe('AGENT_IDLE');
  });

  it('for good when the program does not speak the protocol', async () => {
    jest.useFakeTimers();
    const decoder = { fail: jest.fn() };
    const plan = { dialect: { name: 'It' }, request: {}, decoder };
    void takeTurn({ request: () => new Promise(() => {}) } as never, plan as never);
    await jest.advanceTimersByTimeAsync(180_000).finally(() => jest.useRealTimers());
    expect(decoder.fail.mock.calls).toMatchObject([[{ code: 'AGENT_HARNESS_INVALID' }]]);
  });

  it('when the program goes on working beyond its cost limit, but not when it has replied', async () => {
    const works = await call(`${costs(2)} await permission({ kind: 'search' }); await hang()`, {
      maxCostUsd: 1,
    });
    expect(works.error).toMatchObject({ code: 'BUDGET_REACHED', usage: { costUsd: 2 } });
    expect((await call(`${costs(2)} say('Done')`, { maxCostUsd: 1 })).end.output).toBe('Done');
  });
});

it.each([
  ['hangs', 'hang()'],
  ['exits with an error', 'setImmediate(() => process.exit(1))'],
])('keeps the reply of a program that then %s, and leaves no process', async (_, afterwards) => {
  const { end, heard } = await call(`say('Done'); ${afterwards}`);
  expect([end.output, isRunning(String(heard[0].pid))]).toEqual(['Done', false]);
});

describe('in a run', () => {
  const create = (runner, options = {}) =>
    defineHarness({
      agents: { agent: Agent },
      run: (context) => context.task('T1', () => conversation(context.agents.agent).ask('Do it')),
    }).create(undefined, { runner, cwd: folder(), ...options });

  it.each([
    [{ usd: 1 }, [expect.stringContaining('reports no cost')]],
    [{ tokens: 100 }, [expect.stringContaining('reports no tokens, so the budget of 100 tokens')]],
    [{ calls: 5 }, []],
  ])('says if a program reports too little for the budget %j', async (budget, messages) => {
    const { events } = await create(scripted({}).runner, { budget }).run();
    expect(events.flatMap((event) => (event.topic === 'harness:status' ? event.message : []))).toEqual(
      messages,
    );
  });

  it('says that the tokens of a failed call are not counted', async () => {
    const harness = create(scripted(`throw { message: 'Broke' }`).runner, { budget: { tokens: 100 } });
    const messages = [];
    await expect(harness.on('harness:status', ({ message }) => messages.push(message)).run()).rejects.toThrow(
      'Broke',
    );
    expect(messages).toEqual([expect.stringContaining('no tokens for a call that fails')]);
  });

  it('makes a call again with the text of a steer command', async () => {
    const waitsOnce = `const fs = await import('node:fs');
      if (!fs.existsSync('began')) { fs.writeFileSync('began', ''); tell('tool_call', { status: 'in_progress' }); await hang(); }
      say('Done')`;
    const { runner, heard } = scripted(waitsOnce);
    const harness = create(runner);
    harness.on('agent:tool_call', () => harness.send({ kind: 'steer', taskId: 'T1', text: 'Use tabs' }));
    await harness.run();
    expect(heard().at(-1).params.prompt[0].text).toMatch(/Do it.*Use tabs/s);
  });
});
