import { randomUUID } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { asMessage, type Message } from '../decoders/Message';
import type { AgentRequest } from '../Runner';
import type { Dialect, Launch } from './AcpProgram';
import { parseSettings, readOwnRules } from './opencodeSettings';
import { grantedMcpTools, grantedTools } from './toolRules';

/** OpenCode's permissions, by the name that `allowedTools` has for them. */
const ASKING = {
  Read: ['read'],
  Grep: ['glob', 'grep'],
  Edit: ['edit'],
  Bash: ['bash'],
  WebFetch: ['webfetch'],
};

/** A subagent's requests for permission do not reach the client, so it would wait for ever. */
const NO_SUBAGENTS = { task: 'deny' };

export const OPENCODE: Dialect = {
  id: 'opencode',
  name: 'OpenCode',
  howToLogIn: 'Run "opencode auth login", or set the API key of its provider',
  howToInstall: 'Install it with "npm install -g opencode-ai", then run "opencode auth login"',
  countsLastRequestOnly: true,
  forkKeepsCost: true,
  reportsStartWhenAsking: true,
  launch,
  normalize,
};

function launch(request: AgentRequest, env: NodeJS.ProcessEnv, folder: string): Launch {
  const given = parseSettings(env.OPENCODE_CONFIG_CONTENT);
  const isConfined = request.access !== 'all';
  const hasShell = isConfined && grantedTools(request).has('Bash');
  // An agent's permissions outrank all others, and no settings can add to an agent whose name is new.
  const mode = `harness-${randomUUID()}`;
  const direct = [env.no_proxy || env.NO_PROXY, '127.0.0.1'].filter(Boolean).join(',');
  const settings = {
    ...given,
    agent: {
      ...asMessage(given.agent),
      [mode]: { mode: 'primary', permission: isConfined ? toPermissions(request, env) : NO_SUBAGENTS },
      // A title costs a request that no usage counts.
      title: { disable: true },
    },
    // Otherwise a denial ends the turn.
    experimental: { ...asMessage(given.experimental), continue_loop_on_deny: true },
    ...(hasShell && { shell: join(folder, 'bash') }),
  };
  return {
    mode,
    env: {
      OPENCODE_CONFIG_CONTENT: JSON.stringify(settings),
      // It also listens on a local port, through which any user of the machine could run commands.
      OPENCODE_SERVER_PASSWORD: env.OPENCODE_SERVER_PASSWORD || randomUUID(),
      // It would send its requests to that port through a proxy, and fail.
      ...((env.HTTP_PROXY || env.http_proxy) && { NO_PROXY: direct, no_proxy: direct }),
    },
    ...(hasShell && {
      files: { bash: readFileSync(join(__dirname, 'allowed-only.sh'), 'utf8') },
      onAllowed: ({ command }) => command && writeFileSync(join(folder, `allowed-${randomUUID()}`), command),
    }),
  };
}

/** The last rule that fits wins, and a tool that is denied is not offered to the model. */
function toPermissions(request: AgentRequest, env: NodeJS.ProcessEnv): Message {
  const granted = grantedTools(request);
  const ownRules = readOwnRules(request.cwd, env);
  const askUnlessDenied = (permission: string): Message => {
    const rules = new Map([['*', 'ask']]);
    for (const [pattern, action] of ownRules(permission)) {
      rules.delete(pattern);
      rules.set(pattern, action === 'deny' ? 'deny' : 'ask');
    }
    return Object.fromEntries(rules);
  };
  const asking = Object.entries(ASKING).flatMap(([name, permissions]) =>
    granted.has(name) ? permissions : [],
  );
  return Object.fromEntries([
    ['*', 'deny'],
    ...grantedMcpTools(request).map(({ server, tool }) => [`${server}_${tool}`, 'allow']),
    ...(granted.has('WebSearch') ? [['websearch', 'allow']] : []),
    // Without this, using a tool three times in the same way would be an error.
    ['doom_loop', 'allow'],
    ...[...asking, 'external_directory'].map((permission) => [permission, askUnlessDenied(permission)]),
  ]) as Message;
}

function normalize(call: Message): Message {
  const { exit } = asMessage(asMessage(call.rawOutput).metadata);
  if (call.kind === 'execute' && exit) return { ...call, status: 'failed' };
  // For a path outside the project it asks twice: first, with no kind, to reach the folder, and then for the tool.
  if (call.kind !== 'other' || call.status !== 'pending') return call;
  const { parentDir, directories } = asMessage(call.rawInput);
  if (directories) return { ...call, kind: 'execute' };
  return parentDir ? { ...call, kind: 'read' } : call;
}
