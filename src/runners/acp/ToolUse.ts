import { asMessage, asMessages, asText, type Message } from '../decoders/Message';

/** What a tool call does, in the terms of `allowedTools`. */
export interface ToolUse {
  /** `Read`, `Grep`, `Edit`, `Bash`, `WebFetch`, or else the program's own name for the tool. */
  tool: string;
  paths: string[];
  command?: string;
}

const TOOL_OF_KIND = new Map<unknown, string>([
  ['read', 'Read'],
  ['search', 'Grep'],
  ['edit', 'Edit'],
  ['delete', 'Edit'],
  ['move', 'Edit'],
  ['execute', 'Bash'],
  ['fetch', 'WebFetch'],
]);

/** Reads a tool call of the protocol. Its title is meant for people, so it never counts as a command or a path. */
export function toToolUse({ kind, name, title, locations, content, rawInput }: Message): ToolUse {
  const { command, path, file_path, filePath } = asMessage(rawInput);
  const places = [...asMessages(locations), ...asMessages(content)].map((place) => place.path);
  const ownName = asText(name) || asText(title).slice(0, 100);
  // Without a kind, a tool that is merely called "Read" does not get the rights of one.
  const isTaken = [...TOOL_OF_KIND.values()].includes(ownName);
  return {
    tool: TOOL_OF_KIND.get(kind) ?? (ownName && !isTaken ? ownName : 'Other'),
    paths: [...new Set([...places, path, file_path, filePath].map(asText).filter(Boolean))],
    ...(kind === 'execute' && typeof command === 'string' && { command }),
  };
}
