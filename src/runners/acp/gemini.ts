import { join } from 'node:path';
import { HarnessError } from '../../events/HarnessError';
import { asMessage, asMessages, asText, contentText, type Message } from '../decoders/Message';
import type { AgentRequest } from '../Runner';
import type { Dialect, Launch } from './AcpProgram';
import { grantedMcpTools, grantedTools } from './toolRules';

// Gemini CLI's tools, by the name that `allowedTools` has for them.
const ASKING = { Edit: ['write_file', 'replace'], Bash: ['run_shell_command'], WebFetch: ['web_fetch'] };
/** It keeps those that read inside its folders by itself. */
const UNASKED = {
  Read: ['read_file', 'read_many_files', 'list_directory'],
  Grep: ['glob', 'grep_search'],
  WebSearch: ['google_web_search'],
};
/** A subagent's requests for permission do not reach the client, and a change of mode would end the asking. */
const NEVER = ['invoke_agent', 'ask_user', 'enter_plan_mode', 'exit_plan_mode'];
const ONLY_FOR_ALL = ['activate_skill', 'save_memory', 'read_mcp_resource', 'list_mcp_resources'];

type Rule = Record<string, string | number | string[]>;

export const GEMINI: Dialect = {
  id: 'gemini',
  name: 'Gemini CLI',
  howToLogIn: 'Run "gemini" once to log in, or set GEMINI_API_KEY',
  howToInstall: 'Install it with "npm install -g @google/gemini-cli", then run "gemini" once to log in',
  launch,
  normalize,
};

function launch(request: AgentRequest, _: NodeJS.ProcessEnv, folder: string): Launch {
  const servers = grantedMcpTools(request).map(({ server }) => server);
  return {
    args: [
      ...(request.addDirs ?? []).map(toIncludeFlag),
      '--approval-mode=default',
      // Only an administrator's policy outranks what the user's and the project's settings allow.
      `--admin-policy=${join(folder, 'policy.toml')}`,
      // An empty list would start every server.
      ...(request.access === 'all'
        ? []
        : [`--allowed-mcp-server-names=${servers.join(',') || 'harness-none'}`]),
    ],
    files: { 'policy.toml': toRules(request).map(toToml).join('\n') },
  };
}

/** It sends no input. But a shell call's title is the whole command, and its error names a path that it refuses. */
function normalize(call: Message): Message {
  if (call.kind === 'execute') return { ...call, rawInput: { command: call.title } };
  const { server_name: server, tool_name: tool } = asMessage(
    asMessage(asMessage(call._meta)['gemini-cli']).mcp,
  );
  if (server) return { ...call, name: `mcp__${asText(server)}__${asText(tool)}` };
  const error =
    call.status === 'failed' ? contentText(asMessages(call.content).map(({ content }) => content)) : '';
  const path = /^Path not in workspace: Attempted path "(.*?)" /.exec(error)?.[1];
  return path ? { ...call, locations: [{ path }] } : call;
}

function toIncludeFlag(folder: string): string {
  if (!folder.includes(',')) return `--include-directories=${folder}`;
  const message = `Gemini CLI would split the folder ${folder} at its comma. Rename it, or give another to --add-dir.`;
  throw new HarnessError('INVALID_USAGE', message);
}

/** A tool that is denied is not offered to the model. Those that read get no rule, so that the user's own apply. */
function toRules(request: AgentRequest): Rule[] {
  const deny = (toolName: string[]): Rule => ({ toolName, decision: 'deny', priority: 900 });
  if (request.access === 'all') return [deny(NEVER)];
  const granted = grantedTools(request);
  if (granted.size === 0) return [deny(['*'])];
  const toolsOf = (table: Record<string, string[]>, isGranted: boolean): string[] =>
    Object.entries(table).flatMap(([name, tools]) => (granted.has(name) === isGranted ? tools : []));
  return [
    deny([...NEVER, ...ONLY_FOR_ALL, ...toolsOf({ ...ASKING, ...UNASKED }, false)]),
    // Under a rule without a pattern, it would run the commands that it takes to be safe without asking.
    ...toolsOf(ASKING, true).map((toolName) => ({
      toolName,
      argsPattern: '.',
      decision: 'ask_user',
      priority: 900,
    })),
    ...toMcpRules(request),
  ];
}

/** Only the servers that a rule names are started. One that is named for some of its tools loses the others. */
function toMcpRules(request: AgentRequest): Rule[] {
  const granted = grantedMcpTools(request);
  const isWhole = (name: string): boolean =>
    granted.some(({ server, tool }) => server === name && tool === '*');
  return granted
    .filter(({ server }) => !isWhole(server))
    .flatMap(({ server, tool }): Rule[] => [
      { mcpName: server, toolName: '*', decision: 'deny', priority: 900 },
      { toolName: `mcp_${server}_${tool}`, decision: 'allow', priority: 910 },
    ]);
}

function toToml(rule: Rule): string {
  return `[[rule]]\n${Object.entries(rule)
    .map(([key, value]) => `${key} = ${JSON.stringify(value)}\n`)
    .join('')}`;
}
