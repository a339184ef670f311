import { readdirSync } from 'node:fs';
import { Run } from '../../../src/events/Scope';
import { shellRunner } from '../../../src/runners/shellRunner';
import { folder } from '../../support/folders';
import { codexEnv, describeWith } from '../../support/programs';
import { addFile, shell } from '../../support/responsesApi';
import { startStandInModel } from '../../support/standInModel';
import { requestIn, settle } from '../scripts';

const PATCH = addFile('written', 'x');
const uses =
  (...tools) =>
  ({ turn }) =>
    turn === 0 ? { tools } : { text: 'Done' };

async function call(reply, request = {}, { env = {}, ...config }: Record<string, unknown> = {}) {
  const [model, cwd] = [await startStandInModel(reply), folder()];
  const runner = shellRunner('codex', { env: { ...codexEnv(model.url, folder(), config), ...Object(env) } });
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
    expect(requests[0].tools.includes('exec_command')).toBe(access !== 'none');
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
    [{ status: 429 }, 'AGENT_RATE_LIMITED'],
    [{ status: 429, error: { type: 'insufficient_quota' } }, 'AGENT_RATE_LIMITED'],
    [{ status: 503, error: { code: 'server_is_overloaded' } }, 'AGENT_OVERLOADED'],
    [{ status: 529 }, 'AGENT_OVERLOADED'],
    [{ status: 400 }, 'AGENT_FAILED'],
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
