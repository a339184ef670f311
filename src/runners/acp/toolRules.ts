// Reads `allowedTools`, whose rules are written as for Claude Code.
import { type AgentRequest, mayEdit } from '../Runner';

/** `Bash(npm test *)` has the tool `Bash`, and the pattern `npm test *`. */
export interface ToolRule {
  tool: string;
  pattern?: string;
}

/** One entry may hold several rules. */
const RULE = /([^\s,()]+)(?:\((.*?)\)(?=[\s,]|$)|(?=[\s,]|$))/gs;
/** The protocol does not tell these apart. */
const SAME_TOOL = new Map([
  ['Write', 'Edit'],
  ['Glob', 'Grep'],
]);

export function toolRules({ allowedTools = [] }: Pick<AgentRequest, 'allowedTools'>): ToolRule[] {
  return allowedTools
    .flatMap((entry) => [...entry.matchAll(RULE)])
    .map(([, tool = '', pattern]) => ({ tool: SAME_TOOL.get(tool) ?? tool, pattern }))
    .filter(({ tool, pattern }) => pattern === undefined || tool === 'Bash');
}

/** The tools for which a call has any use, short of the access `all`. */
export function grantedTools(request: AgentRequest): Set<string> {
  return new Set([
    ...(request.access === 'none' ? [] : ['Read', 'Grep']),
    ...(mayEdit(request) ? ['Edit'] : []),
    ...toolRules(request).map(({ tool }) => tool),
  ]);
}

/** What rules such as `mcp__docs` and `mcp__docs__search` name. The tool `*` is each tool of the server. */
export function grantedMcpTools(request: AgentRequest): { server: string; tool: string }[] {
  return toolRules(request).flatMap((rule) => {
    const [, server, tool = '*'] = /^mcp__([\w.-]+?)(?:__([\w.-]+|\*))?$/.exec(rule.tool) ?? [];
    return server ? [{ server, tool }] : [];
  });
}
