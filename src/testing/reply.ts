import { types } from 'node:util';
import {
  concat,
  EMPTY,
  ignoreElements,
  isObservable,
  NEVER,
  type Observable,
  of,
  throwError,
  timer,
} from 'rxjs';
import { HarnessError } from '../events/HarnessError';
import type { RunnerEvent, Usage } from '../events/RunnerEvent';

/** Text, an object to send as JSON, an `Error` to fail with, or an Observable of runner events. */
export type Reply = string | Error | Observable<RunnerEvent> | object;

export interface ToolUse {
  name: string;
  input?: unknown;
  output?: string;
  isError?: boolean;
  /** Milliseconds between the call and its result. */
  delay?: number;
}

export interface ReplyOptions {
  /** Used one after the other, before the reply. */
  tools?: readonly ToolUse[];
  /** Milliseconds between the last tool, or the start, and the reply. `Infinity` never replies. */
  delay?: number;
  usage?: Usage;
}

/**
 * A reply for `fakeRunner` that takes time, uses tools or has a cost.
 *
 * @example
 * reply('Fixed', { delay: 60_000, tools: [{ name: 'Edit', input: { file_path: 'a.ts' } }] })
 * reply(new Error('Overloaded'), { delay: 500 })
 */
export function reply(
  answer: Reply,
  { tools = [], delay, usage }: ReplyOptions = {},
): Observable<RunnerEvent> {
  return concat(...tools.map(useTool), pause(delay), finish(answer, usage));
}

function useTool(tool: ToolUse, index: number): Observable<RunnerEvent> {
  const { name, input = {}, output = '', isError = false, delay } = tool;
  const id = `tool-${index + 1}`;
  return concat(
    of<RunnerEvent>({ kind: 'tool_call', id, name, input }),
    pause(delay),
    of<RunnerEvent>({ kind: 'tool_result', id, output, isError }),
  );
}

function finish(answer: Reply, usage?: Usage): Observable<RunnerEvent> {
  if (isObservable(answer)) return answer as Observable<RunnerEvent>;
  if (answer instanceof Error || types.isNativeError(answer))
    return throwError(() => Object.assign(answer, usage && { usage }));
  const output = typeof answer === 'string' ? answer : JSON.stringify(answer);
  return of({ kind: 'session_end', output, ...(usage && { usage }) });
}

function pause(ms = 0): Observable<never> {
  if (typeof ms !== 'number' || !(ms >= 0)) {
    throw new HarnessError('INVALID_USAGE', `The delay is ${String(ms)}. Make it 0 or more milliseconds.`);
  }
  if (ms === Infinity) return NEVER;
  return ms === 0 ? EMPTY : timer(ms).pipe(ignoreElements());
}
