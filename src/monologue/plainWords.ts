import { isAbsolute, relative } from 'node:path';
import type { AgentEvent } from '../events/HarnessEvent';

const VERBS: [tool: RegExp, doing: string][] = [
  [/^(read|view|cat)/i, 'reading'],
  [/^(write|create)/i, 'writing'],
  [/^(multi|notebook)?edit|patch|file_?change/i, 'editing'],
  [/^(delete|remove)/i, 'deleting'],
  [/bash|shell|command|exec/i, 'running'],
  [/grep|glob|search|find/i, 'searching for'],
  [/fetch/i, 'fetching'],
];
const SUBJECTS = ['file_path', 'notebook_path', 'command', 'pattern', 'query', 'url', 'path'];

/** What an event says in the first person, if it is worth a word. No model is needed. */
export function plainWords(event: AgentEvent, cwd: string): string | undefined {
  if (event.kind === 'tool_call') {
    const doing = VERBS.find(([tool]) => tool.test(event.name))?.[1];
    const subject = subjectOf(event.input, cwd);
    return doing && subject ? `I'm ${doing} ${subject}` : `I'm using ${event.name}`;
  }
  if (event.kind !== 'session_end' || event.error) return undefined;
  const gist = gistOf(event.output);
  return gist ? `I'm done: ${gist}` : "I'm done.";
}

/** The start of a text, on one line. */
export function clip(text: string, length: number): string {
  const line = text
    .slice(0, length * 4)
    .replace(/\s+/g, ' ')
    .trim();
  return line.length > length ? `${[...line].slice(0, length - 1).join('')}…` : line;
}

function subjectOf(input: unknown, cwd: string): string | undefined {
  const fields = Object(input) as Record<string, unknown>;
  const subject = SUBJECTS.map((key) => fields[key]).find((value) => typeof value === 'string');
  if (subject === undefined) return undefined;
  const inside = isAbsolute(subject) && subject.startsWith(`${cwd}/`);
  return clip(inside ? relative(cwd, subject) : subject, 100);
}

// A structured reply has its sentence in a field; any other starts with it.
function gistOf(output: string): string {
  const field = /"(?:feedback|summary)"\s*:\s*"((?:[^"\\]|\\.){1,400})/.exec(output)?.[1];
  const prose = /^[^\S\n]*([^\s{}[\]`"].*)/m.exec(output.slice(0, 2000))?.[1];
  return clip(field?.replace(/\\[nrt]/g, ' ').replace(/\\(["\\])/g, '$1') ?? prose ?? '', 160);
}
