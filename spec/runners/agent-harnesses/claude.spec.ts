import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { shellRunner } from '../../../src/runners/shellRunner';
import { Run } from '../../../src/scope/Run';
import { folder } from '../../support/folders';
import { claudeEnv, describeWith } from '../../support/programs';
import { bash, startStandInModel, uses } from '../../support/standInModel';
import { install, isRunning, lineIn, PROJECT, requestIn, settle } from '../scripts';

const WRITE = { name: 'Write', input: { file_path: 'written', content: 'x' } };
const WIDE = { permissions: { defaultMode: 'acceptEdits', allow: ['Write', 'Edit', 'Bash'] } };

async function call(
  reply,
  request = {},
  { env = {}, settings = {}, cwd = folder(), name = 'claude', files = {} } = {},
) {
  const model = await startStandInModel(reply);
  const home = folder({ '.claude/settings.json': JSON.stringify(settings), ...files });
  const runner = shellRunner(name, { env: { ...claudeEnv(model.url, home), ...env } });
  const run = new Run(cwd);
  const statuses: unknown[] = [];
  run.bus.events$.subscribe((event) => statuses.push(event));
  const settled = await run.root.enter(() => settle(runner(requestIn(cwd, request))));
  await model.close();
  return { ...settled, statuses, requests: model.requests, files: readdirSync(cwd) };
}

it('says how to install Claude Code when it is missing', async () => {
  const { error } = await call(uses(), {}, { env: { PATH: folder() } });
  expect(error).toMatchObject({
    code: 'AGENT_NOT_INSTALLED',
    message: expect.stringContaining('npm install -g'),
  });
});

describeWith('shellcheck')('the built-in scripts', () => {
  it('are clean POSIX sh', () => {
    const cwd = join(__dirname, '../../../src/runners/agent-harnesses');
    const scripts = [...readdirSync(cwd), '../acp/allowed-only.sh'];
    expect(execFileSync('shellcheck', ['--shell=sh', ...scripts], { cwd, encoding: 'utf8' })).toBe('');
  });
});

describeWith('claude')('the real Claude Code', () => {
  it('edits files, and tells of each step', async () => {
    const { events, files } = await call(({ turn }) =>
      turn === 0 ? { thinking: 'Hm', text: 'Writing', tools: [WRITE] } : { text: 'Done' },
    );
    expect(files).toEqual(['written']);
    expect(events).toEqual([
      { kind: 'thinking', text: 'Hm' },
      { kind: 'text', text: 'Writing' },
      { kind: 'tool_call', id: 'toolu_1_0', ...WRITE, input: expect.objectContaining({ content: 'x' }) },
      { kind: 'tool_result', id: 'toolu_1_0', output: expect.stringContaining('written'), isError: false },
      { kind: 'text', text: 'Done' },
      {
        kind: 'session_end',
        output: 'Done',
        usage: { inputTokens: 2000, outputTokens: 100, costUsd: expect.any(Number) },
      },
    ]);
  });

  it.each([
    ['Narrator', [], []],
    ['Judge', ['PROJECT RULES', 'USER RULES'], ['project-hook', 'user-hook']],
  ])('gives the %s the rules %j and fires %j, signed in by the settings', async (agent, rules, fired) => {
    const out = folder();
    const hook = (name) => ({ Stop: [{ hooks: [{ type: 'command', command: `touch ${out}/${name}` }] }] });
    const { end, requests } = await call(
      () => ({ text: 'Done' }),
      { agent, access: 'none' },
      {
        env: { ANTHROPIC_API_KEY: undefined },
        settings: { apiKeyHelper: 'echo made-up-key', hooks: hook('user-hook') },
        files: { '.claude/CLAUDE.md': 'USER RULES' },
        cwd: folder({
          'CLAUDE.md': 'PROJECT RULES',
          '.claude/settings.json': JSON.stringify({ hooks: hook('project-hook') }),
        }),
      },
    );
    expect(end.output).toBe('Done');
    expect([...(JSON.stringify(requests[0].body).match(/(PROJECT|USER) RULES/g) ?? [])].sort()).toEqual(
      rules,
    );
    expect(readdirSync(out)).toEqual(fired);
  });

  it.each([
    ['shell syntax', `--help "a" $(id) \\n\n'b'`],
    ['a slash command', '/cost is wrong'],
    ['200 KB', 'word '.repeat(40_000).trim()],
  ])('gives the model a prompt of %s as it is', async (_, prompt) => {
    const { requests } = await call(() => ({ text: 'Done' }), {
      prompt,
      systemPrompt: '-x "y"',
      model: 'haiku',
    });
    expect(requests[0].prompt.trim()).toBe(prompt);
    expect(requests[0]).toMatchObject({
      system: expect.stringContaining('-x "y"'),
      model: expect.stringContaining('haiku'),
    });
  });

  it.each([
    ['none', [], ['Write', 'Bash']],
    ['read', [], ['Write', 'Bash']],
    ['edit', ['written'], ['Bash']],
  ])("holds access %s against the user's wider settings", async (access, written, deniedTools) => {
    const { files, end, requests } = await call(
      uses(WRITE, bash('touch ran')),
      { access },
      { settings: WIDE },
    );
    expect(files).toEqual(written);
    expect(end.deniedTools).toEqual(deniedTools);
    if (access === 'none') expect(requests[0].tools).toEqual([]);
    else expect(requests[0].tools).toEqual(expect.arrayContaining(['Read', 'Grep', 'Glob']));
  });

  it('widens by allowedTools, and no further', async () => {
    const { files, end } = await call(
      uses(bash('git init -q allowed'), bash('git clone -q allowed denied')),
      {
        allowedTools: ['WebFetch', 'Bash(git init *)'],
      },
    );
    expect([files, end.deniedTools]).toEqual([['allowed'], ['Bash']]);
  });

  it.each([
    'git init -q made',
    'A=1 git init -q made',
    'timeout 60 git init -q made',
    'git -C . init -q made',
  ])('runs %s with the rule that it advises', async (command) => {
    const { end } = await call(uses(bash(command)));
    const allowedTools = /"(.*)"/.exec(end.denials![0].advice)![1].split(',');
    expect((await call(uses(bash(command)), { allowedTools })).files).toEqual(['made']);
  });

  it('allows everything, or passes on the refusal to do so as root', async () => {
    const { files, error } = await call(uses(bash('git init -q ran')), { access: 'all' });
    if (process.getuid!() === 0) expect(error.message).toMatch(/cannot be used with root/);
    else expect(files).toEqual(['ran']);
  });

  it.each([
    ['no key', { ANTHROPIC_API_KEY: undefined }],
    ['a refused key', {}],
  ])('says first, and soon, that it is not logged in, with %s', async (_, env) => {
    const { error, events, statuses, requests } = await call(() => ({ status: 401 }), {}, { env });
    expect(error).toMatchObject({
      code: 'AGENT_LOGIN',
      message: expect.stringContaining('claude auth login'),
    });
    expect([events, statuses]).toEqual([[], []]);
    expect(requests.length).toBeLessThan(5);
  });

  it("tells when a subscription's limit ends", async () => {
    const headers = {
      'retry-after': '3600',
      'anthropic-ratelimit-unified-status': 'rejected',
      'anthropic-ratelimit-unified-reset': '4000000000',
      'anthropic-ratelimit-unified-representative-claim': 'five_hour',
    };
    const env = { ANTHROPIC_API_KEY: undefined, CLAUDE_CODE_OAUTH_TOKEN: 'made-up-token' };
    const { error, events } = await call(() => ({ status: 429, headers }), {}, { env });
    expect(error).toMatchObject({ code: 'AGENT_RATE_LIMITED', until: new Date(4e12) });
    expect(events).toEqual([]);
  });

  it.each([
    [529, 'AGENT_OVERLOADED'],
    [500, 'AGENT_UNREACHABLE'],
    [402, 'AGENT_NO_CREDIT'],
    [404, 'AGENT_MODEL_UNKNOWN'],
    [400, 'AGENT_FAILED'],
  ])('takes a %i for %s, with what was used before it', async (status, code) => {
    const settings = { env: { CLAUDE_CODE_MAX_RETRIES: '0' } };
    const { error } = await call(
      ({ turn }) => (turn === 0 ? { tools: [WRITE] } : { status }),
      {},
      { settings },
    );
    expect(error).toMatchObject({ code, usage: { inputTokens: 1000, outputTokens: 50 } });
  });

  it('tells of a retry, and succeeds after it', async () => {
    let asked = 0;
    const { end, statuses } = await call(() => (asked++ === 0 ? { status: 529 } : { text: 'Done' }));
    expect(end.output).toBe('Done');
    expect(statuses).toMatchObject([{ message: expect.stringMatching(/529.*retry 1/) }]);
    // That field counts the attempts at a task, and the summary shows it.
    expect(statuses[0]).not.toHaveProperty('attempt');
  });

  it.each(['json', 'json --verbose'])(
    "is decoded in a user's script with --output-format %s",
    async (format) => {
      const wrapper = `#!/bin/sh\nexec claude -p --output-format ${format} <"$KO_PROMPT_FILE"\n`;
      const cwd = install(folder(), `${PROJECT}/wrapper`, wrapper);
      const { end } = await call(() => ({ text: 'Done' }), {}, { cwd, name: 'wrapper' });
      expect(end).toMatchObject({ output: 'Done', usage: { inputTokens: 1000 } });
    },
  );

  it('stops at the cost limit', async () => {
    const { error } = await call(uses(WRITE), { maxCostUsd: 0.0001 });
    expect(error).toMatchObject({ code: 'BUDGET_REACHED', usage: { inputTokens: 1000 } });
  });

  it.each([
    ['SIGINT', 'AGENT_INTERRUPTED'],
    ['SIGKILL', 'AGENT_FAILED'],
  ])('is no success after %s, and its shell does not survive it', async (signal, code) => {
    const wrapper =
      'echo $$ > agent; exec claude -p --output-format stream-json --verbose --allowedTools=Bash <"$KO_PROMPT_FILE"';
    const cwd = install(folder(), `${PROJECT}/wrapper`, `#!/bin/sh\n${wrapper}\n`);
    const settled = call(uses(bash(`sh -c 'echo $$ > shell; exec sleep 300'`)), {}, { cwd, name: 'wrapper' });
    const shell = await lineIn(cwd, 'shell');
    process.kill(Number(await lineIn(cwd, 'agent')), signal);
    expect((await settled).error.code).toBe(code);
    expect(isRunning(shell)).toBe(false);
  });
});
