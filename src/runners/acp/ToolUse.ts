import { forShell } from '../../process/shellQuoted';
import { asMessage, asMessages, asText, type Message } from '../decoders/Message';

/** What a tool call does, in the terms of `allowedTools`. */
export interface ToolUse {
  /** `Read`, `Grep`, `Edit`, `Bash`, `WebFetch`, `Think`, or else the program's own name for the tool. */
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
  ['think', 'Think'],
]);

const PATH_FIELDS = ['path', 'file_path', 'filePath', 'source', 'destination', 'cwd', 'workdir'];

/** Reads a tool call of the protocol. Its title is meant for people, so it never counts as a command or a path. */
export function toToolUse({ kind, name, title, locations, content, rawInput }: Message): ToolUse {
  const input = asMessage(rawInput);
  const command = kind === 'execute' ? toLine(input) : undefined;
  const places = [...asMessages(locations), ...asMessages(content)].map((place) => place.path);
  const ownName = asText(name) || asText(title).slice(0, 100);
  // Without a kind, a tool that is merely called "Read" does not get the rights of one.
  const isTaken = [...TOOL_OF_KIND.values()].includes(ownName);
  const isWebSearch = kind === 'fetch' && name === 'WebSearch';
  return {
    tool: isWebSearch ? ownName : (TOOL_OF_KIND.get(kind) ?? (ownName && !isTaken ? ownName : 'Other')),
    paths: [...new Set([...places, ...PATH_FIELDS.map((field) => input[field])].map(asText).filter(Boolean))],
    ...(command !== undefined && { command }),
  };
}

/** A program gives a command as a line of shell, as a list of words, or as a name with `args`. */
function toLine({ command, args = [] }: Message): string | undefined {
  const line = typeof command === 'string' ? [command] : [];
  const words = [line.length > 0 ? [] : command, args].flat();
  return words.every((word) => typeof word === 'string')
    ? [...line, ...words.map(forShell)].join(' ')
    : undefined;
}
