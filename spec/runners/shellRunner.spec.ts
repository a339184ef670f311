import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { shellRunner } from '../../src/runners/shellRunner';
import { lastValueFrom } from 'rxjs';
import { Run } from '../../src/scope/Run';
import { folder } from '../support/folders';
import {
  escapee,
  INIT,
  install,
  isRunning,
  lineIn,
  prints,
  PROJECT,
  requestIn,
  result,
  script,
  settle,
  until,
} from './scripts';

const read = (dir, name) => readFileSync(join(dir, name), 'utf8');

describe('the contract', () => {
  const NAMES = 'PROMPT MODEL SYSTEM_PROMPT ALLOW_ALL ALLOWED_TOOLS AGENT TASK_ID ACCESS MAX_COST_USD'.split(
    ' ',
  );
  const SHOW = `set -u; printf '%s|' ${NAMES.map((name) => `"$KO_${name}"`).join(' ')} "$OTHER"`;

  it("gives the script the request, in the caller's environment", async () => {
    const request = {
      model: 'm',
      systemPrompt: 's',
      access: 'all',
      allowedTools: ['A', 'B(c d)'],
      taskId: 'T1',
      maxCostUsd: 0.5,
    };
    const { end } = await script(SHOW, { request, env: { OTHER: 'kept' } }).call();
    expect(end).toEqual({ kind: 'session_end', output: 'Do it|m|s|true|A,B(c d)|Coder|T1|all|0.5|kept|' });
  });

  it('sets every variable, and inherits none', async () => {
    const env = { ...Object.fromEntries(NAMES.map((name) => [`KO_${name}`, 'outer'])), OTHER: '' };
    expect((await script(SHOW, { env }).call()).end.output).toBe('Do it|||false||Coder||edit|||');
  });

  it('leaves the variables of conversations, steering and deltas empty when they are unused', async () => {
    const names = 'MESSAGE_FILE MESSAGE_JSON_FILE SESSION_PROGRAM SESSION_ID CHANNEL_FD DELTAS'.split(' ');
    const env = Object.fromEntries(names.map((name) => [`KO_${name}`, 'outer']));
    const body = `set -u; printf '%s|' ${names.map((name) => `"$KO_${name}"`).join(' ')}`;
    expect((await script(body, { env }).call()).end.output).toBe('||||||');
  });

  it('passes a prompt byte for byte, with stdin closed', async () => {
    const prompt = `-n "a" 'b' $(touch x) \`id\` \\n\\\\ %s é😀\r\n\n`;
    const body = 'printf %s "$KO_PROMPT" > variable; cp "$KO_PROMPT_FILE" file; cat > stdin';
    const { cwd, call } = script(body, { request: { prompt } });
    await call();
    expect(['variable', 'file', 'stdin'].map((name) => read(cwd, name))).toEqual([prompt, prompt, '']);
  });

  it.each([
    ['too large for the environment', 'é'.repeat(70_000)],
    ['with a NUL', 'a\0b'],
  ])('points to the file for a prompt %s', async (_, prompt) => {
    const { cwd, call } = script('cp "$KO_PROMPT_FILE" file; echo "$KO_PROMPT_FILE"; echo "$KO_PROMPT"', {
      request: { prompt },
    });
    const [file, told] = String((await call()).end.output).split('\n');
    expect(told).toContain(`in the file ${file}`);
    expect(read(cwd, 'file')).toBe(prompt);
  });

  it('keeps the prompt file private, and removes it', async () => {
    const { end } = await script('ls -l "$KO_PROMPT_FILE" | cut -c1-10; echo "$KO_PROMPT_FILE"').call();
    const [mode, file] = String(end.output).split('\n');
    expect([mode, existsSync(file)]).toEqual(['-rw-------', false]);
  });

  it.each([
    [{ systemPrompt: 'x'.repeat(200_000) }, 'INVALID_USAGE', /system prompt/],
    [{ model: 'a\0' }, 'INVALID_USAGE', /KO_MODEL/],
    [{ maxCostUsd: 0 }, 'BUDGET_REACHED', /budget/],
  ])('refuses a request that it cannot pass on (%#)', async (request, code, message) => {
    const { error } = await script('true', { request }).call();
    expect(error).toMatchObject({ code, message: expect.stringMatching(message) });
  });

  it("looks the script up once per run, from the run's folder", async () => {
    const home = install(folder(), '.config/knockout/agent-harnesses/mine', '#!/bin/sh\necho user');
    const [project, worktree] = [folder(), folder()];
    const runner = shellRunner('mine', { env: { HOME: home } });
    const reply = async (run, cwd = worktree) => run.root.enter(() => settle(runner(requestIn(cwd))));
    const first = new Run(project);
    await reply(first);
    install(project, `${PROJECT}/mine`, '#!/bin/sh\npwd');

    expect((await reply(first)).end.output).toBe('user');
    expect((await reply(new Run(project))).end.output).toBe(worktree);
    expect((await reply(first, join(worktree, 'gone'))).error.message).toMatch(/gone does not exist/);
  });

  it('names a narrator model for claude alone, and refuses a senseless limit', () => {
    expect([shellRunner('claude').narratorModel, shellRunner('x').narratorModel]).toEqual([
      'haiku',
      undefined,
    ]);
    expect(() => shellRunner('x', { timeoutMs: NaN })).toThrow(/timeoutMs is NaN/);
  });

  it('blames the #! line when its program is missing', async () => {
    const { cwd, call } = script('');
    install(cwd, `${PROJECT}/mine`, '#!/no/such/shell\n');
    expect((await call()).error).toMatchObject({
      code: 'AGENT_HARNESS_INVALID',
      message: expect.stringContaining('#!'),
    });
  });
});

describe('a script that fails', () => {
  it.each([
    ['echo first >&2; echo "it broke" >&2; exit 3', 'AGENT_FAILED', /code 3: first\nit broke$/],
    ['echo "only on stdout"; exit 1', 'AGENT_FAILED', /only on stdout/],
    ['yes noise | head -n 100000 >&2; echo end >&2; exit 1', 'AGENT_FAILED', /^[^]{0,2100}end$/],
    ['kill -9 $$', 'AGENT_FAILED', /killed by SIGKILL/],
    ['kill $$', 'AGENT_INTERRUPTED', /interrupted/],
    ['no-such-agent', 'AGENT_NOT_INSTALLED', /no-such-agent/],
    ['echo "Error: Not logged in" >&2; exit 1', 'AGENT_LOGIN', /Log in/],
    ['echo "429 Too Many Requests" >&2; exit 1', 'AGENT_RATE_LIMITED', /later/],
    ['echo "Error: Overloaded" >&2; exit 1', 'AGENT_OVERLOADED', /overloaded/],
    ['echo "Claude AI usage limit reached|1900000000"', 'AGENT_RATE_LIMITED', /after 2030-03-17/],
    [prints(INIT), 'AGENT_NO_RESULT', /without a result/],
    [`${prints(INIT)}\nprintf '{"type":"result","subty'`, 'AGENT_NO_RESULT', /without a result/],
    [prints(INIT, result({ is_error: true, result: 'Bad model' })), 'AGENT_FAILED', /Bad model/],
    [`${prints(INIT, result())}\nexit 2`, 'AGENT_FAILED', /code 2/],
    ['cat /dev/zero', 'AGENT_LINE_TOO_LONG', /64 MiB/],
  ])('reports why (%#)', async (body, code, message) => {
    const { error, events } = await script(body).call();
    expect(error).toMatchObject({ code, message: expect.stringMatching(message) });
    expect(events.map(({ kind }) => kind)).not.toContain('session_end');
  });
});

describe('a script that will not end', () => {
  const HANG = 'echo $$ > pid; exec sleep 300';

  it.concurrent('keeps a result that a hang follows', async () => {
    const { cwd, call } = script(`${prints(INIT, result())}\n${HANG}`);
    expect((await call()).end).toEqual({ kind: 'session_end', output: 'Done' });
    expect(isRunning(await lineIn(cwd, 'pid'))).toBe(false);
  });

  it.concurrent('keeps the reply when a grandchild holds the pipe', async () => {
    const { cwd, call } = script('sleep 300 & echo $! > pid; printf reply');
    expect((await call()).end.output).toBe('reply');
    expect(isRunning(await lineIn(cwd, 'pid'))).toBe(false);
  });

  it.concurrent('leaves no daemon behind after a success', async () => {
    const { cwd, call } = script(escapee('pid'));
    expect((await call()).error).toBeUndefined();
    expect(isRunning(await lineIn(cwd, 'pid'))).toBe(false);
  });

  it.concurrent('ends it after silence', async () => {
    expect((await script(HANG, { idleTimeoutMs: 100 }).call()).error.code).toBe('AGENT_IDLE');
  });

  it.concurrent('counts output as life, until the timeout', async () => {
    const { call } = script('while :; do echo . >&2; sleep 0.05; done', {
      idleTimeoutMs: 3000,
      timeoutMs: 4000,
    });
    expect((await call()).error.code).toBe('AGENT_TIMEOUT');
  });

  it.concurrent('takes a limit beyond any timer as none', async () => {
    expect((await script('sleep 0.05', { timeoutMs: Infinity }).call()).error).toBeUndefined();
  });

  it.concurrent('is no success when it answers an abort with a result and exit 0', async () => {
    const controller = new AbortController();
    const body = `finish() {\n${prints(INIT, result())}\nexit 0\n}; trap finish TERM; sleep 300 & echo $$ > pid; wait`;
    const { cwd, call } = script(body, { request: { signal: controller.signal } });
    const settled = call();
    const pid = await lineIn(cwd, 'pid');
    controller.abort();
    expect(await settled).toMatchObject({ events: [], error: { code: 'ABORTED' } });
    expect(isRunning(pid)).toBe(false);
  });

  it.concurrent('starts nothing once aborted', async () => {
    const { cwd, call } = script('touch started', { request: { signal: AbortSignal.abort() } });
    expect((await call()).error.code).toBe('ABORTED');
    expect(existsSync(join(cwd, 'started'))).toBe(false);
  });

  it.concurrent('holds the run after an unsubscribe, until SIGKILL has ended the whole tree', async () => {
    const { cwd, call$ } = script(`${escapee('escaped')}
      echo "$KO_PROMPT_FILE" > file
      trap 'echo yes > termed' TERM
      echo $$ > pid
      while :; do sleep 0.05; done`);
    const run = new Run(cwd);
    const subscription = run.root.enter(() => call$.subscribe());
    const pids = [await lineIn(cwd, 'escaped'), await lineIn(cwd, 'pid')];
    expect(pids.map(isRunning)).toEqual([true, true]);

    subscription.unsubscribe();
    await lastValueFrom(run.teardownEnded$(), { defaultValue: 0 });
    expect(pids.map(isRunning)).toEqual([false, false]);
    expect(read(cwd, 'termed')).toBe('yes\n');
    expect(existsSync(await lineIn(cwd, 'file'))).toBe(false);
  });

  it.concurrent('streams while it runs, and leaves other calls alone when it is stopped', async () => {
    const [one, other] = [1, 2].map(() => script(`echo hello; ${HANG}`));
    const run = new Run(one.cwd);
    const seen: unknown[] = [];
    const subscriptions = run.root.enter(() =>
      [one, other].map(({ call$ }) => call$.subscribe((e) => seen.push(e))),
    );
    const pids = [await lineIn(one.cwd, 'pid'), await lineIn(other.cwd, 'pid')];
    await until(() => seen.length === 2);

    subscriptions[0].unsubscribe();
    await until(() => !isRunning(pids[0]));
    expect(pids.map(isRunning)).toEqual([false, true]);
    expect(seen).toEqual(Array(2).fill({ kind: 'text', text: 'hello' }));
    subscriptions[1].unsubscribe();
    await lastValueFrom(run.teardownEnded$(), { defaultValue: 0 });
  });
});
