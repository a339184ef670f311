// The real program needs an account, so these go by Cursor's documented flags and output.
import { shellRunner } from '../../../src/runners/shellRunner';
import { read } from '../../support/exec';
import { folder } from '../../support/folders';
import { INIT, install, prints, requestIn, result, settle } from '../scripts';

const FIXED = ['-p', '--output-format', 'stream-json', '--trust'];

async function call(request = {}, { programs = ['agent'], body = prints(INIT, result()) } = {}) {
  const cwd = folder({ args: '' });
  for (const name of programs) {
    install(
      cwd,
      `bin/${name}`,
      `#!/bin/sh\nPATH=/usr/bin:/bin\nprintf '%s\\0' ${name} "$@" > args\n${body}\n`,
    );
  }
  const runner = shellRunner('cursor', { env: { HOME: cwd, PATH: `${cwd}/bin` } });
  const settled = await settle(runner(requestIn(cwd, request)));
  const [program, ...args] = read(cwd, 'args').split('\0').slice(0, -1);
  return { ...settled, program, args };
}

it('prefers cursor-agent to agent, and says how to install them', async () => {
  expect((await call({}, { programs: ['agent', 'cursor-agent'] })).program).toBe('cursor-agent');
  expect(await call()).toMatchObject({ program: 'agent', end: { output: 'Done' } });
  expect((await call({}, { programs: [] })).error).toMatchObject({
    code: 'AGENT_NOT_INSTALLED',
    message: expect.stringContaining('cursor.com/cli'),
  });
});

it.each([
  [{ access: 'none' }, ['--mode=ask', 'Do it']],
  [{ access: 'read' }, ['--mode=ask', 'Do it']],
  [{ access: 'edit', allowedTools: ['Bash'] }, ['Do it']],
  [{ access: 'all', model: 'a b' }, ['--model', 'a b', '--force', 'Do it']],
  [{ systemPrompt: 'Be \\n', prompt: `"a" $(id) *\n\n` }, [`Be \\n\n\n"a" $(id) *\n\n`]],
  [{ prompt: '--force' }, ['--', '--force']],
  [{ prompt: 'logout' }, ['logout ']],
])('passes on %j', async (request, args) => {
  expect((await call(request)).args).toEqual([...FIXED, ...args]);
});

it('can start with both prompts at their largest', async () => {
  const { args } = await call({ systemPrompt: 's'.repeat(127 * 1024), prompt: 'p'.repeat(200_000) });
  expect(args.at(-1)).toMatch(/s\n\nYour instructions are in the file/);
});

it.each([
  ["Error: Authentication required. Please run 'agent login' first.", 'AGENT_LOGIN'],
  ["You've hit your usage limit", 'AGENT_RATE_LIMITED'],
  ['ConnectError: [resource_exhausted] Error', 'AGENT_RATE_LIMITED'],
  ['Error: Overloaded', 'AGENT_OVERLOADED'],
  ['Cannot use this model', 'AGENT_MODEL_UNKNOWN'],
  ['ConnectError: [unavailable] getaddrinfo ENOTFOUND', 'AGENT_UNREACHABLE'],
  ['Something broke', 'AGENT_FAILED'],
])('takes %j, with no result line, for %s', async (said, code) => {
  const { error } = await call({}, { body: `${prints(INIT)}\necho "${said}" >&2; exit 1` });
  expect(error).toMatchObject({ code, message: expect.stringContaining(said) });
});
