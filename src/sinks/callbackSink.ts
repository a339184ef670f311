import { guarded } from '../events/guarded';
import { HarnessError } from '../events/HarnessError';
import type { HarnessEvent } from '../events/HarnessEvent';
import type { Selected } from '../events/Selector';
import { inOrder } from '../operators/inOrder';
import type { Sink } from './Sink';

const TOPICS = {
  onStart: 'harness:start',
  onComplete: 'harness:complete',
  onError: 'harness:error',
  onStatus: 'harness:status',
  onPhaseStart: 'phase:start',
  onPhaseComplete: 'phase:complete',
  onPhaseFailed: 'phase:failed',
  onTaskStart: 'task:start',
  onTaskComplete: 'task:complete',
  onTaskFailed: 'task:failed',
  onValidationStart: 'validation:start',
  onValidationComplete: 'validation:complete',
  onStep: 'step',
  onNarrative: 'agent:narrative',
} as const;

type Callback = (event: HarnessEvent, result: unknown) => unknown;

/** Each callback gets its event. `onPhaseComplete` and `onTaskComplete` also get the result. */
export type Callbacks = {
  [Name in keyof typeof TOPICS]?: (event: Selected<(typeof TOPICS)[Name]>, result: unknown) => unknown;
};

/**
 * A sink made of callbacks. They are called one at a time, the run waits for the last, and one that fails is logged.
 *
 * @example
 * harness.pipeTo(callbackSink({ onTaskComplete: ({ id }) => notify(`${id} is done`) }))
 */
export function callbackSink(callbacks: Callbacks): Sink {
  const unknown = Object.keys(callbacks).find((name) => /^on[A-Z]/.test(name) && !(name in TOPICS));
  if (unknown) {
    throw new HarnessError(
      'INVALID_USAGE',
      `There is no callback ${unknown}. Choose from ${Object.keys(TOPICS).join(', ')}.`,
    );
  }
  const byTopic = new Map<string, Callback | undefined>(
    Object.entries(TOPICS).map(([name, topic]) => [topic, callbacks[name as keyof Callbacks] as Callback]),
  );
  const call = guarded(
    (event: HarnessEvent) =>
      byTopic.get(event.topic)?.call(callbacks, event, 'data' in event ? event.data : undefined),
    'A callback',
  );
  return inOrder(call);
}
