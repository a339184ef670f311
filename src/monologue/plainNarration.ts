import { EMPTY, noop } from 'rxjs';
import { narrate } from '../scope/publish';
import type { Scope } from '../scope/Scope';
import type { Narration } from './Narration';
import { isAbsolute, relative } from 'node:path';
import type { AgentEvent } from '../events/HarnessEvent';

const VERBS: [tool: RegExp, verb: string][] = [
  [/^(read|view|cat)/i, 'reading'],
  [/^(write|create)/i, 'writing'],
  [/^(multi|notebook)?edit|patch|file_?change/i, 'editing'],
  [/^(delete|remove)/i, 'deleting'],
  [/bash|shell|command|exec/i, 'running'],
  [/grep|glob|search|find/i, 'searching for'],
  [/fetch/i, 'fetching'],
];
const SUBJECT_FIELDS = ['file_path', 'notebook_path', 'command', 'pattern', 'query', 'url', 'path'];

/** Narrates each tool call and the end of the call, at once and with no model. */
export function plainNarration(scope: Scope): Narration {
  return {
    add({ event, callId }) {
      const text = toSentence(event, scope.cwd);
      if (text) narrate(scope, { agent: event.agent, text, callId }, event.metadata);
    },
    flush$: EMPTY,
    skipModel: noop,
    stop: noop,
  };
}

/** A first-person sentence for an event, if it deserves one. */
function toSentence(event: AgentEvent, cwd: string): string | undefined {
  if (event.kind === 'tool_call') {
    const verb = VERBS.find(([tool]) => tool.test(event.name))?.[1];
    const subject = findSubject(event.input, cwd);
    return verb && subject ? `I'm ${verb} ${subject}` : `I'm using ${event.name}`;
  }
  if (event.kind !== 'session_end' || event.error) return undefined;
  const summary = summarize(event.output);
  return summary ? `I'm done: ${summary}` : "I'm done.";
}

/** The start of a text, on one line. */
export function clip(text: string, length: number): string {
  const line = text
    .slice(0, length * 4)
    .replace(/\s+/g, ' ')
    .trim();
  return line.length > length ? `${[...line].slice(0, length - 1).join('')}…` : line;
}

function findSubject(input: unknown, cwd: string): string | undefined {
  const fields = Object(input) as Record<string, unknown>;
  const subject = SUBJECT_FIELDS.map((key) => fields[key]).find((value) => typeof value === 'string');
  if (subject === undefined) return undefined;
  const inside = isAbsolute(subject) && subject.startsWith(`${cwd}/`);
  return clip(inside ? relative(cwd, subject) : subject, 100);
}

// A structured reply has its summary in a field. For any other, the first line of prose serves.
function summarize(output: string): string {
  const field = /"(?:feedback|summary)"\s*:\s*"((?:[^"\\]|\\.){1,400})/.exec(output)?.[1];
  const prose = /^[^\S\n]*([^\s{}[\]`"].*)/m.exec(output.slice(0, 2000))?.[1];
  return clip(field?.replace(/\\[nrt]/g, ' ').replace(/\\(["\\])/g, '$1') ?? prose ?? '', 160);
}
