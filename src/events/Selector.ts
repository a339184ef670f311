import { HarnessError } from './HarnessError';
import type { BaseEvent, EmittedEvent, HarnessEvent } from './HarnessEvent';

type Prefix<Topic> = Topic extends `${infer Head}:${string}` ? `${Head}:*` : never;

/** A type (`'task'`), a topic (`'task:failed'`), a prefix (`'agent:*'`), `'*'`, or a name of your own. */
export type Selector =
  HarnessEvent['type'] | HarnessEvent['topic'] | Prefix<HarnessEvent['topic']> | '*' | (string & {});

type Declared<S> = S extends `${infer Head}*`
  ? Extract<HarnessEvent, { topic: `${Head}${string}` }>
  : Extract<HarnessEvent, { type: S } | { topic: S }>;

/** The events that a selector lets through. */
export type Selected<S extends Selector> = string extends S
  ? HarnessEvent
  : S extends unknown
    ? [Declared<S>] extends [never]
      ? EmittedEvent
      : Declared<S>
    : never;

/** The test of whether an event fits a selector. */
export function matcher(selector: Selector): (event: BaseEvent) => boolean {
  if (typeof selector !== 'string') {
    throw new HarnessError(
      'INVALID_USAGE',
      "A selector is one string, such as 'task', 'task:failed' or 'agent:*'. For several, use ofType(a, b).",
    );
  }
  if (selector === '*') return () => true;
  if (!selector.endsWith('*')) return (event) => event.type === selector || event.topic === selector;
  const prefix = selector.slice(0, -1);
  return (event) => event.topic.startsWith(prefix);
}

/** The topics that open a span in which others can nest: a phase, a task or a call. */
export const OPENINGS: ReadonlySet<string> = new Set(['phase:start', 'task:start', 'agent:session_start']);

/** The topics that end such a span. */
export const ENDINGS: ReadonlySet<string> = new Set([
  'phase:complete',
  'phase:failed',
  'task:complete',
  'task:failed',
  'agent:session_end',
]);

/** Whether an event comes from `emit` or `step`. Its name is then both its type and its topic. */
export function isFromWorkflow({ type, topic }: BaseEvent): boolean {
  return type === topic;
}
