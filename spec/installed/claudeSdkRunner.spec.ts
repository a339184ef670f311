// The SDK is an ES module, which jest cannot load, so each spec is a user's program.
import { existsSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { isRunning, lineIn } from '../runners/scripts';
import { exec, read, ROOT, SAMPLE, start } from '../support/exec';
import { folder, repository, write } from '../support/folders';
import { installed } from '../support/installed';
import { claudeEnv, describeWith } from '../support/programs';
import { sampleScript } from '../support/sampleScript';
import { bash, startStandInModel, uses } from '../support/standInModel';

const WRITE = { name: 'Write', input: { file_path: 'written', content: 'x' } };
const HANGS = uses(bash(`sh -c 'echo $$ > shell; exec sleep 300'`));

const PRELUDE = `
const { Agent, codingWorkflow, conversation, defineHarness, task } = require('@openharness/sdk');
const { claudeSdkRunner } = require('@openharness/sdk/claude');
const { existsSync } = require('node:fs');
const rx = require('rxjs');
const shellStarted$ = rx.interval(20).pipe(rx.first(() => existsSync('shell')));
const shellRuns = () => require('node:child_process')
  .spawnSync('sh', ['-c', 'ps -o stat= -p $(cat shell) | grep -v Z']).status === 0;
class Worker extends Agent { work$(prompt, options) { return this.ask$(prompt, options); } }
const harness = (options, { prompt = 'Do it', ...ask } = {}, through = rx.identity) =>
  defineHarness({
    agents: { worker: Worker },
    run: ({ agents }) => agents.worker.work$(prompt, { access: 'edit', ...ask }).pipe(through),
  }).create(undefined, { runner: claudeSdkRunner(options) });
`;

let project: string;
let serial = 0;
beforeAll(async () => void (project = await installed()), 300_000);

/** Starts a program that prints what `body` resolves to, or the error that it rejects with. */
async function begin(script, body, cwd = folder()) {
  const name = `program${serial++}.js`;
  const print = `.catch(({ code, message }) => ({ code, message })).then((end) => console.log(JSON.stringify(end)))`;
  write(project, { [name]: `${PRELUDE}(async () => { ${body} })()${print}` });
  const model = await startStandInModel(script);
  const { child, ended } = start(process.execPath, [join(project, name)], {
    cwd,
    env: claudeEnv(model.url, folder()),
  });
  return { child, cwd, requests: model.requests, ended: ended.finally(model.close) };
}

async function run(script, body, cwd?) {
  const { ended, ...rest } = await begin(script, body, cwd);
  const { stdout, ...exit } = await ended;
  expect(exit).toEqual({ status: 0, stderr: '' });
  return { ...rest, end: JSON.parse(stdout), files: readdirSync(rest.cwd) };
}

async function typeErrors(options, ...flags) {
  write(project, { 'typed.ts': `import { claudeSdkRunner } from '@openharness/sdk/claude';\n${options}` });
  const types = ['--typeRoots', join(ROOT, 'node_modules/@types'), '--types', 'node'];
  const args = ['--noEmit', '--strict', '--module', 'node16', ...types, ...flags, 'typed.ts'];
  return (await exec(join(ROOT, 'node_modules/.bin/tsc'), args, { cwd: project })).stdout;
}

describe('a default install', () => {
  it('has no SDK, says how to get it, and type-checks without it', async () => {
    expect(existsSync(join(project, 'node_modules/@anthropic-ai'))).toBe(false);
    expect((await run(uses(), 'await harness().run()')).end).toEqual({
      code: 'AGENT_NOT_INSTALLED',
      message: expect.stringContaining('npm install @anthropic-ai/claude-agent-sdk'),
    });
    expect(await typeErrors('claudeSdkRunner({ maxTurns: 3 });')).toBe('');
  });
});

describeWith('claude')('the real Claude Agent SDK', () => {
  beforeAll(() => {
    const scope = 'node_modules/@anthropic-ai';
    symlinkSync(join(ROOT, 'spec/programs', scope), join(project, scope));
  });

  it('does the sample project, narrated by a small model', async () => {
    const { end, cwd, requests } = await run(
      sampleScript(),
      `const { events } = await codingWorkflow.create({ tasksPath: 'tasks.md' }, { runner: claudeSdkRunner() }).run();
       return events.filter((event) => event.type === 'narrative').map(({ text }) => text);`,
      repository(SAMPLE),
    );
    expect(read(cwd, 'tasks.md')).toBe(SAMPLE['tasks.md'].replaceAll('[ ]', '[x]'));
    expect((await exec(process.execPath, ['--test'], { cwd })).stdout).toMatch(/pass 5/);
    expect(end).toContainEqual(expect.stringMatching(/^I'll /));
    expect(requests.find(({ system }) => system.includes('inner voice'))).toMatchObject({
      model: expect.stringContaining('haiku'),
      tools: [],
    });
  }, 300_000);

  it('continues and forks a conversation, and falls back when the session is lost', async () => {
    const { end, requests } = await run(
      () => ({ text: 'Done' }),
      `const { events } = await defineHarness({
         agents: { agent: Agent },
         async run({ agents }) {
           const chat = conversation(agents.agent);
           await chat.ask('One', { access: 'none', systemPrompt: 'First role' });
           const fork = chat.fork();
           await chat.ask('Two', { access: 'none', systemPrompt: 'Second role' });
           await chat.ask('Three', { access: 'edit', systemPrompt: 'Third role' });
           await fork.ask('Fork');
           require('node:fs').rmSync(process.env.HOME + '/.claude/projects', { recursive: true });
           await chat.ask('Lost');
         },
       }).create(undefined, { runner: claudeSdkRunner() }).run();
       const on = (topic) => events.filter((event) => event.topic === topic);
       return [on('agent:session_end').map(({ usage }) => usage), on('harness:status').map(({ message }) => message)];`,
    );
    expect(requests.map(({ prompt }) => prompt)).toEqual([
      'One',
      'One\nTwo',
      'One\nTwo\nThree',
      'One\nFork',
      expect.stringMatching(/One.*Two.*Three.*Lost/s),
    ]);
    expect(requests.map(({ turn }) => turn)).toEqual([0, 1, 2, 1, 0]);
    expect(requests.slice(0, 3).map(({ system }) => system.match(/(First|Second|Third) role/g))).toEqual([
      ['First role'],
      ['Second role'],
      ['Third role'],
    ]);
    expect(end).toEqual([
      Array(5).fill({ inputTokens: 1000, outputTokens: 50, costUsd: end[0][0].costUsd }),
      [expect.stringContaining('could not be continued')],
    ]);
  });

  it.each([
    ['with the next tool result', 'PreToolUse', uses(WRITE), ['Done']],
    ['in a turn of its own when it is late', 'Stop', () => ({ text: 'Done' }), ['Done', 'Done']],
  ])('gives the model a steering text %s, and streams deltas', async (_, hook, script, deltas) => {
    const { end, requests } = await run(
      script,
      `const [seen, deltas] = [[], []];
       const steer = async () => {
         if (seen.push(0) === 1) run.send({ kind: 'steer', taskId: 'T1', text: '/cost Use tabs' });
         return rx.firstValueFrom(rx.timer(200).pipe(rx.map(() => ({}))));
       };
       const run = defineHarness({
         agents: { agent: Agent },
         run: ({ agents }) => task('T1', () => agents.agent.ask('Do it', { access: 'edit' })),
       }).create(undefined, { runner: claudeSdkRunner({ hooks: { ${hook}: [{ hooks: [steer] }] } }), deltas: true });
       const { events } = await run.on('agent:text_delta', ({ text }) => deltas.push(text)).run();
       const ends = events.filter(({ topic }) => topic === 'agent:session_end');
       return [ends.map(({ usage }) => usage.inputTokens), deltas, seen.length];`,
    );
    expect(requests.map(({ body }) => JSON.stringify(body).includes('/cost Use tabs'))).toEqual([
      false,
      true,
    ]);
    expect(end).toEqual([[2000], deltas, deltas.length]);
  });

  it("types the SDK's options", async () => {
    const calls = `claudeSdkRunner({ maxTurns: 3, timeoutMs: 1, mcpServers: () => ({ docs: { command: 'docs' } }) });\nclaudeSdkRunner({ maxTurns: 'many' });`;
    expect(await typeErrors(calls, '--skipLibCheck')).toMatch(/^typed.ts\(3,.*'number'.\n$/);
  });

  it("passes the SDK's options through, callbacks included", async () => {
    const { end, requests } = await run(
      uses(WRITE),
      `const seen = [];
       const hooks = { PreToolUse: [{ hooks: [async ({ tool_name }) => (seen.push(tool_name), {})] }] };
       const { result } = await harness({ hooks, model: 'haiku' }, { prompt: '/cost is wrong' }).run();
       return [seen, result];`,
    );
    expect(end).toEqual([['Write'], 'Done']);
    expect([requests[0].model, requests[0].prompt.trim()]).toEqual([
      expect.stringContaining('haiku'),
      '/cost is wrong',
    ]);
  });

  it.each([
    [{ access: 'none' }, [], ['Write', 'Bash']],
    [{ access: 'read' }, [], ['Write', 'Bash']],
    [{ access: 'edit' }, ['written'], ['Bash']],
    [{ allowedTools: ['Bash(git init *)'] }, ['ran', 'written'], undefined],
  ])('holds to %j', async (ask, written, denied) => {
    const { end, files } = await run(
      uses(WRITE, bash('git init -q ran')),
      `const { events } = await harness({}, ${JSON.stringify(ask)}).run();
       return events.find(({ kind }) => kind === 'session_end');`,
    );
    expect([files, end.deniedTools]).toEqual([written, denied]);
    expect(end.usage).toEqual({ inputTokens: 2000, outputTokens: 100, costUsd: expect.any(Number) });
  });

  it('allows everything, or passes on the refusal to do so as root', async () => {
    const { end, files } = await run(
      uses(bash('git init -q ran')),
      `return !!await harness({}, { access: 'all' }).run()`,
    );
    if (process.getuid!() === 0) expect(end.message).toMatch(/cannot be used with root/);
    else expect(files).toEqual(['ran']);
  });

  it('quotes a callback hook that stops the call', async () => {
    const { end } = await run(
      uses(WRITE),
      `const stop = async () => ({ continue: false, stopReason: 'Not today' });
       await harness({ hooks: { PostToolUse: [{ hooks: [stop] }] } }).run();`,
    );
    expect(end).toEqual({ code: 'AGENT_FAILED', message: expect.stringMatching(/hook.*Not today/) });
  });

  it('still runs its hooks in the turn after a background command', async () => {
    const turns = [
      { tools: [{ name: 'Bash', input: { command: 'sleep 1', run_in_background: true } }] },
      { text: 'Waiting' },
      { tools: [WRITE] },
    ];
    const { end, files } = await run(
      ({ turn }) => turns[turn] ?? { text: 'Done' },
      `const seen = [];
       const hooks = { PreToolUse: [{ hooks: [async ({ tool_name }) => (seen.push(tool_name), {})] }] };
       return [(await harness({ hooks, allowedTools: ['Bash'] }).run()).result, seen];`,
    );
    expect([end, files]).toEqual([['Done', ['Bash', 'Write']], ['written']]);
  });

  describe('with an in-process MCP server', () => {
    const FIND = uses({ name: 'mcp__docs__find', input: {} });
    const twice = (mcpServers, handler) => `
      const { createSdkMcpServer, tool } = await import('@anthropic-ai/claude-agent-sdk');
      let ask, met = 0;
      const find = tool('find', 'Finds', {}, async () => ({ content: [{ type: 'text', text: await (${handler}) }] }));
      const server = () => createSdkMcpServer({ name: 'docs', tools: [find] });
      const { events } = await defineHarness({
        agents: { worker: Worker },
        run: ({ agents }) => Promise.all([1, 2].map((ask = () => agents.worker.ask('Find', { allowedTools: ['mcp__docs'] })))),
      }).create(undefined, { runner: claudeSdkRunner({ mcpServers: ${mcpServers} }) }).run();
      return events.flatMap(({ topic, output, message }) => (topic === 'agent:tool_result' ? output : (message ?? [])));`;

    it.each(['() => ({ docs: server() })', '{ docs: server }'])(
      'gives two calls at once a server each, from %s',
      async (made) => {
        const bothThere = `(met++, rx.firstValueFrom(rx.interval(20).pipe(rx.first(() => met === 2), rx.map(() => 'Found'))))`;
        expect((await run(FIND, twice(made, bothThere))).end).toEqual(['Found', 'Found']);
      },
    );

    it('has calls take turns with a single server, and says so', async () => {
      const { end } = await run(FIND, twice('{ docs: server() }', `'Found'`));
      expect(end).toEqual([expect.stringMatching(/"docs" serves one call at a time/), 'Found', 'Found']);
    });

    it("refuses a call from that server's own tool, which would wait for ever", async () => {
      const { end } = await run(FIND, twice('{ docs: server() }', 'ask().catch(({ code }) => code)'));
      expect(end.slice(1)).toEqual(['INVALID_USAGE', 'INVALID_USAGE']);
    });

    it('says so when a server does not start', async () => {
      const { end } = await run(() => ({ text: 'Done' }), twice(`{ docs: { command: 'false' } }`, `''`));
      expect(end).toContainEqual(expect.stringMatching(/"docs" did not start/));
    });
  });

  it('says soon that its key was refused', async () => {
    const { end, requests } = await run(() => ({ status: 401 }), 'await harness().run()');
    expect(end.code).toBe('AGENT_LOGIN');
    expect(requests.length).toBeLessThan(5);
  });

  const NO_RETRIES = `{ settings: { env: { CLAUDE_CODE_MAX_RETRIES: '0' } } }`;
  it.each([
    ['AGENT_RATE_LIMITED', NO_RETRIES, () => ({ status: 429 }), /429/],
    ['AGENT_OVERLOADED', NO_RETRIES, () => ({ status: 529 }), /overloaded/],
    ['BUDGET_REACHED', '{ maxBudgetUsd: 0.0001 }', uses(WRITE), /cost limit/],
    ['AGENT_IDLE', '{ idleTimeoutMs: 1000 }', () => new Promise(() => undefined), /silence/],
    ['AGENT_FAILED', `{ pathToClaudeCodeExecutable: '/no/claude' }`, uses(), /\/no\/claude/],
    ['ABORTED', '{ abortController: { signal: AbortSignal.abort() } }', uses(), /aborted/],
  ])('fails with %s', async (code, options, script, message) => {
    const { end } = await run(script, `await harness(${options}).run()`);
    expect(end).toEqual({ code, message: expect.stringMatching(message) });
  });

  it.each([
    ['an abort', 'rx.identity', 'shellStarted$.subscribe(() => run.abort())', 'ABORTED'],
    ['an unsubscribe', 'rx.takeUntil(shellStarted$)', '', 'complete'],
  ])('has ended its processes when the run settles after %s', async (_, through, meanwhile, how) => {
    const { end } = await run(
      HANGS,
      `const run = harness({ allowedTools: ['Bash'] }, {}, ${through});
       ${meanwhile};
       const how = await run.run().then(() => 'complete', ({ code }) => code);
       return [how, existsSync('shell'), shellRuns(), process.listenerCount('SIGINT')];`,
    );
    expect(end).toEqual([how, true, false, 0]);
  });

  it('ends its processes when the program is interrupted', async () => {
    const { child, cwd, ended } = await begin(HANGS, `await harness({ allowedTools: ['Bash'] }).run()`);
    const shell = await lineIn(cwd, 'shell');
    child.kill('SIGINT');
    await ended;
    expect([child.signalCode, isRunning(shell)]).toEqual(['SIGINT', false]);
  });
});
