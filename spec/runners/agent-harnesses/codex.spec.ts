import { mkdtempSync, readdirSync, realpathSync, rmSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { shellRunner } from '../../../src/runners/shellRunner';
import { Run } from '../../../src/scope/Run';
import { folder } from '../../support/folders';
import { BARE_PATH } from '../../support/gitUnderTest';
import { freePort } from '../../support/pool';
import { codexEnv, describeWith, programPath } from '../../support/programs';
import { addFile, shell } from '../../support/responsesApi';
import { startStandInModel, uses } from '../../support/standInModel';
import { install, requestIn, settle } from '../scripts';

const PATCH = addFile('written', 'x');

const limitOfKind = (kind) => ({
  status: 429,
  error: { type: 'usage_limit_reached' },
  headers: { 'x-codex-rate-limit-reached-type': kind },
});
const RULES = {
  'rules/default.rules': `prefix_rule(pattern = ["touch"], decision = "allow")
prefix_rule(pattern = ["mkdir"], decision = "forbidden")`,
};

/** A folder that no sandbox opens by itself, as it does /tmp. */
function outsideFolder() {
  outside.push(realpathSync(mkdtempSync('/var/tmp/harness-spec-')));
  return outside.at(-1)!;
}
const outside: string[] = [];
afterAll(() => outside.forEach((dir) => rmSync(dir, { recursive: true })));

async function call(
  reply,
  request = {},
  { env = {}, home = {}, limits = {}, ...config }: Record<string, unknown> = {},
) {
  const [model, cwd] = [await startStandInModel(reply), folder()];
  const runner = shellRunner('codex', {
    ...Object(limits),
    env: { ...codexEnv(model.url, folder(Object(home)), config), ...Object(env) },
  });
  const run = new Run(cwd);
  const statuses: unknown[] = [];
  run.bus.events$.subscribe((event) => statuses.push(event));
  const settled = await run.root.enter(() => settle(runner(requestIn(cwd, request))));
  await model.close();
  return { ...settled, statuses, requests: model.requests, files: readdirSync(cwd), cwd };
}

it('says how to install Codex when it is missing', async () => {
  expect((await call(uses(), {}, { env: { PATH: folder() } })).error).toMatchObject({
    code: 'AGENT_NOT_INSTALLED',
    message: expect.stringContaining('npm install -g @openai/codex'),
  });
});

describeWith('codex')('the real Codex', () => {
  it.each([
    ['Narrator', false],
    ['Judge', true],
  ])("gives the %s the project's AGENTS.md: %s", async (agent, isSent) => {
    const cwd = folder({ 'AGENTS.md': 'PROJECT RULES' });
    const { requests } = await call(() => ({ text: 'Done' }), { agent, access: 'none', cwd });
    expect(JSON.stringify(requests[0].body).includes('PROJECT RULES')).toBe(isSent);
  });

  it('edits files and runs commands in its sandbox, and tells of each step', async () => {
    const turns = [
      { thinking: 'Hm', text: 'Writing', tools: [PATCH] },
      { tools: [shell('cat written; exit 3')] },
      { text: 'Done' },
    ];
    const { events, cwd } = await call(({ turn }) => turns[turn]);
    expect(events).toMatchObject([
      { kind: 'thinking', text: 'Hm' },
      { kind: 'text', text: 'Writing' },
      { kind: 'tool_call', id: 'item_3', name: 'file_change', input: { path: `${cwd}/written` } },
      { kind: 'tool_result', id: 'item_3', output: `add ${cwd}/written`, isError: false },
      { kind: 'tool_call', name: 'command_execution', input: { command: expect.stringContaining('cat') } },
      { kind: 'tool_result', output: 'x\n', isError: true },
      { kind: 'text', text: 'Done' },
      { kind: 'session_end', output: 'Done', usage: { inputTokens: 3000, outputTokens: 150 } },
    ]);
  });

  it.each([
    ['shell syntax', `--help "a" $(id) \\n\n'b'`],
    ['200 KB', 'word '.repeat(40_000).trim()],
  ])('gives the model a prompt of %s as it is, after the system prompt', async (_, prompt) => {
    const { requests } = await call(() => ({ text: 'Done' }), {
      prompt,
      systemPrompt: '-x \\n',
      model: 'other',
    });
    expect(requests[0]).toMatchObject({ prompt: `-x \\n\n\n${prompt}`, model: 'other' });
  });

  it.each([
    ['none', [], undefined],
    ['read', [], ['file_change']],
    ['edit', ['ran', 'written'], undefined],
  ])("holds access %s against the user's wider settings", async (access, written, denied) => {
    const settings = 'sandbox_mode = "danger-full-access"';
    const { files, end, requests } = await call(uses(PATCH, shell('touch ran')), { access }, { settings });
    expect([files, end.output, end.deniedTools]).toEqual([written, 'Done', denied]);
    for (const tool of ['exec_command', 'view_image', 'multi_agent_v1'])
      expect(requests[0].tools.includes(tool)).toBe(access !== 'none');
  });

  it.each([
    ['read', []],
    ['edit', ['inside']],
  ])(
    "at access %s, keeps what the user's rules allow in the sandbox, and runs nothing that they forbid",
    async (access, made) => {
      const out = outsideFolder();
      const tries = ['touch inside', `touch ${out}/escaped`, 'mkdir forbidden'].map(shell);
      const { files, requests } = await call(
        ({ turn }) => (tries[turn] ? { tools: [tries[turn]] } : { text: 'Done' }),
        { access },
        { home: RULES },
      );
      expect([files, readdirSync(out)]).toEqual([made, []]);
      expect(requests.at(-1)!.toolResults.at(-1)!.output).toMatch(/rejected/);
    },
  );

  it("drops the user's rules on a release that cannot keep them in the sandbox", async () => {
    const out = outsideFolder();
    const real = programPath('codex')!;
    const older = `#!/bin/sh\n[ "$1" = --version ] && exec echo codex-cli 0.130.0\nexec '${real}' "$@"\n`;
    const env = { PATH: [install(folder(), 'codex', older), BARE_PATH].join(delimiter) };
    const { files } = await call(uses(shell(`touch inside ${out}/escaped`)), {}, { home: RULES, env });
    expect([files, readdirSync(out)]).toEqual([['inside'], []]);
  });

  it.each([
    ['read', []],
    ['edit', ['made']],
  ])(
    "at access %s, writes to the added folders alone, whichever the user's settings open",
    async (access, made) => {
      const [added, other] = [outsideFolder(), outsideFolder()];
      const settings = `sandbox_workspace_write.writable_roots = ["${other}"]`;
      await call(
        uses(shell(`touch ${added}/made ${other}/made`)),
        { access, addDirs: [added] },
        { settings },
      );
      // Now and then, the sandbox's own mount points outlast the call.
      const written = readdirSync(added).filter((name) => !['.agents', '.codex', '.git'].includes(name));
      expect([written, readdirSync(other)]).toEqual([made, []]);
    },
  );

  it('lets the user give the Coder the network, in the profile', async () => {
    const settings = 'default_permissions = ":workspace"\npermissions.harness-edit.network.enabled = true';
    const said = async (access) =>
      (await call(() => ({ text: 'Done' }), { access }, { settings })).requests[0].system;
    expect(await said('edit')).toContain('Network access is enabled');
    expect(await said('read')).toContain('Network access is restricted');
  });

  it('lets the user close /tmp, in the profile', async () => {
    const out = realpathSync(mkdtempSync('/tmp/harness-spec-'));
    outside.push(out);
    const settings =
      'default_permissions = ":workspace"\npermissions.harness-edit.filesystem.":slash_tmp" = "read"';
    const { files } = await call(uses(shell(`touch inside ${out}/made`)), {}, { settings });
    expect([files, readdirSync(out)]).toEqual([['inside'], []]);
  });

  it('advises --add-dir for a patch outside the project', async () => {
    const { end } = await call(uses(addFile(join(outsideFolder(), 'made'), 'x')));
    expect(end.denials).toEqual([{ tool: 'file_change', advice: expect.stringContaining('--add-dir') }]);
  });

  it('says which command it stopped at the end of its turn', async () => {
    const { end, statuses } = await call(
      uses({ name: 'exec_command', input: { cmd: 'sleep 300', login: false, yield_time_ms: 300 } }),
    );
    expect(end.output).toBe('Done');
    expect(statuses).toMatchObject([{ message: expect.stringMatching(/stopped unfinished: .*sleep 300/) }]);
  });

  it('fails when a hook blocks the prompt', async () => {
    const hooks = { UserPromptSubmit: [{ hooks: [{ type: 'command', command: 'echo No >&2; exit 2' }] }] };
    // A user would have said in Codex that they trust the hook.
    const trusting = `#!/bin/sh\n[ "$1" = exec ] && shift && set -- exec --dangerously-bypass-hook-trust "$@"\nexec '${programPath('codex')}' "$@"\n`;
    const env = { PATH: [install(folder(), 'codex', trusting), BARE_PATH].join(delimiter) };
    const { error, requests } = await call(
      uses(),
      {},
      { home: { 'hooks.json': JSON.stringify({ hooks }) }, env },
    );
    expect([error.code, error.message, requests]).toEqual([
      'AGENT_FAILED',
      expect.stringContaining('hook'),
      [],
    ]);
  });

  it('takes time that ran out with no connection for an outage', async () => {
    const url = `http://127.0.0.1:${await freePort()}`;
    const env = codexEnv(url, folder());
    const { error } = await call(uses(), {}, { env, limits: { idleTimeoutMs: 4000 } });
    expect(error.code).toBe('AGENT_UNREACHABLE');
  });

  it.each([
    ['edit', 'workspace-write'],
    ['all', 'danger-full-access'],
  ])('has, at access %s, the sandbox %s', async (access, mode) => {
    const { requests } = await call(() => ({ text: 'Done' }), { access });
    expect(requests[0].system).toContain(`\`sandbox_mode\` is \`${mode}\``);
  });

  it.each([
    ['no key', { STAND_IN_KEY: undefined }],
    ['a refused key', {}],
  ])('says soon that it is not logged in, with %s', async (_, env) => {
    const { error, statuses, requests } = await call(() => ({ status: 401 }), {}, { env, retries: 20 });
    expect(error).toMatchObject({ code: 'AGENT_LOGIN', message: expect.stringContaining('codex login') });
    expect(statuses).toEqual([]);
    expect(requests.length).toBeLessThan(8);
  });

  it.each([
    [{ status: 429, error: { type: 'insufficient_quota' } }, 'AGENT_NO_CREDIT'],
    [limitOfKind('workspace_member_usage_limit_reached'), 'AGENT_NO_CREDIT'],
    [limitOfKind('workspace_member_credits_depleted'), 'AGENT_NO_CREDIT'],
    [{ status: 429, error: { type: 'usage_not_included' } }, 'AGENT_ACCOUNT_DISABLED'],
    [
      { status: 404, message: 'The model `x` does not exist', error: { code: 'model_not_found' } },
      'AGENT_MODEL_UNKNOWN',
    ],
    [{ status: 502 }, 'AGENT_UNREACHABLE'],
    [{ status: 503, error: { code: 'server_is_overloaded' } }, 'AGENT_OVERLOADED'],
    [{ status: 529 }, 'AGENT_OVERLOADED'],
  ])('takes %j for %s', async (refusal, code) => {
    expect((await call(() => refusal)).error.code).toBe(code);
  });

  it("tells when a subscription's limit ends", async () => {
    const refusal = { status: 429, error: { type: 'usage_limit_reached', resets_at: 4_000_000_000 } };
    const { error } = await call(() => refusal, {}, { env: { TZ: process.env.TZ } });
    expect(error).toMatchObject({ code: 'AGENT_RATE_LIMITED', until: new Date(4_000_000_020_000) });
  });

  it('tells of a retry, and succeeds after it', async () => {
    let asked = 0;
    const reply = () => (asked++ === 0 ? { status: 503 } : { text: 'Done' });
    const { end, statuses } = await call(reply, {}, { retries: 1 });
    expect(end.output).toBe('Done');
    expect(statuses).toMatchObject([{ message: expect.stringContaining('503') }]);
  });
});
