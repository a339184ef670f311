import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { callKind } from '../../events/callKinds';
import { isPromiseLike } from '../../events/guarded';
import type { Access, AgentSession } from '../../events/RunnerEvent';
import { refuse } from '../../options/validate';
import { type AgentRequest, mayEdit } from '../Runner';

type SystemPrompt =
  string | string[] | { type: 'custom'; prompt: string | string[]; snapshot?: boolean } | Preset;
type Preset = { type: 'preset'; preset: string; append?: string; snapshot?: boolean };

export type Hook = (...args: unknown[]) => unknown;

/** The SDK's options, naming those that we read. */
export interface QueryOptions {
  [option: string]: unknown;
  abortController?: AbortController;
  additionalDirectories?: string[];
  allowedTools?: string[];
  env?: NodeJS.ProcessEnv;
  hooks?: Record<string, { hooks: Hook[] }[] | undefined>;
  maxBudgetUsd?: number;
  mcpServers?: Record<string, { instance?: object }>;
  stderr?: (text: string) => void;
  systemPrompt?: SystemPrompt;
}

/** Options that say how to reach Claude, rather than how to work. Every kind of call gets them. */
const CONNECTION = /^(env|settings(Delivery)?|settingSources|stderr|executable(Args)?|\w+ClaudeCode\w+)$/;
/** As with a harness's own `allowedTools`, these reach the calls that may edit, and no others. */
const PERMISSIONS = /^(allowedTools|tools|permissionMode|allowDangerouslySkipPermissions)$/;
/** Options that change which Claude Code starts, or how. */
const CUSTOM_LAUNCH = /^(executableArgs|extraArgs|\w+ClaudeCode\w+)$/;

/** The options of one call: the user's, on top of what its access implies. */
export function toQueryOptions(request: AgentRequest, options: QueryOptions): QueryOptions {
  const { hasUserSettings } = callKind(request);
  const applies = (name: string): boolean =>
    hasUserSettings ? mayEdit(request) || !PERMISSIONS.test(name) : CONNECTION.test(name);
  const given: QueryOptions = Object.fromEntries(
    Object.entries(options).filter(([name, value]) => value !== undefined && applies(name)),
  );
  const access = given.permissionMode === 'bypassPermissions' ? 'all' : request.access;
  const allowedTools = [...(given.allowedTools ?? []), ...(request.allowedTools ?? [])];
  const budget = Math.min(given.maxBudgetUsd ?? Infinity, request.maxCostUsd ?? Infinity);
  const session = sessionToContinue(request, options);
  const systemPrompt = appendSystemPrompt(
    // A bare reply needs no coding instructions.
    given.systemPrompt ?? (access === 'none' ? '' : { type: 'preset', preset: 'claude_code' }),
    request.systemPrompt,
  );

  return {
    ...toPermissions(access, allowedTools),
    // Otherwise "@path" in a prompt would bring in that file, even with no tools.
    verbatimPrompts: true,
    // Hook events hold the reason why a hook stopped the call.
    includeHookEvents: true,
    ...(access === 'none' && !given.sessionStore && !request.conversation && { persistSession: false }),
    // We start Claude Code, so the SDK cannot tell that it is the bundled one, and would warn of an old version.
    ...(!Object.keys(given).some((name) => CUSTOM_LAUNCH.test(name)) && { settingsDelivery: 'initialize' }),
    ...given,
    // Safe mode drops CLAUDE.md, hooks, plugins and MCP servers, and keeps every way of signing in.
    ...(!hasUserSettings && { env: { ...(given.env ?? process.env), CLAUDE_CODE_SAFE_MODE: '1' } }),
    ...(request.deltas && { includePartialMessages: true }),
    // A fork leaves the session as it is, for other calls to continue.
    ...(session && {
      resume: session.id,
      forkSession: true,
      continue: undefined,
      resumeSessionAt: undefined,
    }),
    ...(budget < Infinity && { maxBudgetUsd: budget }),
    ...(request.addDirs && {
      additionalDirectories: [...(given.additionalDirectories ?? []), ...request.addDirs],
    }),
    ...(given.mcpServers && { mcpServers: createServers(given.mcpServers, request) }),
    allowedTools,
    cwd: request.cwd,
    model: request.model ?? given.model,
    systemPrompt: session ? withoutSnapshot(systemPrompt) : systemPrompt,
  };
}

/** The session of a conversation, if it is Claude Code's and the user lets it save sessions. */
export function sessionToContinue(
  { conversation }: AgentRequest,
  { persistSession }: QueryOptions,
): AgentSession | undefined {
  return conversation?.session?.program === 'claude' && persistSession !== false
    ? conversation.session
    : undefined;
}

/** A session's snapshot would keep the system prompt of its first call. */
function withoutSnapshot(prompt: SystemPrompt): SystemPrompt {
  const isBare = typeof prompt === 'string' || Array.isArray(prompt);
  return { ...(isBare ? { type: 'custom', prompt } : prompt), snapshot: false };
}

/** Calls any function that stands for all the servers or for one, so that each call gets its own. */
function createServers(given: object, request: AgentRequest): QueryOptions['mcpServers'] {
  const resolveValue = (value: unknown): object => {
    const result: unknown = typeof value === 'function' ? value(request) : value;
    if (typeof result === 'object' && result && !isPromiseLike(result)) return result;
    const expected = 'an object of servers by name, or a function that returns one at once';
    return refuse('mcpServers', result, expected);
  };
  return Object.fromEntries(
    Object.entries(resolveValue(given)).map(([name, server]) => [name, resolveValue(server)]),
  );
}

function toPermissions(access: Access, allowedTools: string[]): QueryOptions {
  if (access === 'all') return { permissionMode: 'bypassPermissions', allowDangerouslySkipPermissions: true };
  const { mode, tools } = readAccessTable(access);
  return {
    permissionMode: mode,
    // The rule "Bash(npm test *)" needs the tool "Bash".
    tools: [...new Set([...tools, ...allowedTools.map((rule) => rule.replace(/\(.*/s, ''))])],
    strictMcpConfig: !allowedTools.some((rule) => rule.startsWith('mcp__')),
  };
}

let script: string | undefined;

/** The one table from access to tools is in the built-in script, which must stand alone since users copy it. */
function readAccessTable(access: Access): { mode?: string; tools: string[] } {
  script ??= readFileSync(join(__dirname, '../agent-harnesses/claude.sh'), 'utf8');
  const [, mode, tools = ''] = new RegExp(`(?:${access}|\\*)\\) mode=(\\w+) tools=(\\S*)`).exec(script) ?? [];
  return { mode, tools: tools.split(',').filter(Boolean) };
}

function appendSystemPrompt(base: SystemPrompt, more: string | undefined): SystemPrompt {
  if (!more) return base;
  const add = (text = ''): string => (text ? `${text}\n\n${more}` : more);
  if (typeof base === 'string') return add(base);
  if (Array.isArray(base)) return [...base, more];
  return base.type === 'preset'
    ? { ...base, append: add(base.append) }
    : { ...base, prompt: [base.prompt, more].flat() };
}
