import { filter, type OperatorFunction } from 'rxjs';
import type { HarnessEvent } from '../events/HarnessEvent';
import { matcher, type Selected, type Selector } from '../events/Selector';

/**
 * Keeps the events that match any of the selectors, and narrows their type.
 *
 * @example
 * events$.pipe(ofType('task:failed', 'agent:*'))
 */
export function ofType<const S extends readonly [Selector, ...Selector[]]>(
  ...selectors: S
): OperatorFunction<HarnessEvent, Selected<S[number]>> {
  const matches = selectors.map(matcher).reduce(
    (one, other) => (event) => one(event) || other(event),
    () => false,
  );
  return filter<HarnessEvent>(matches) as OperatorFunction<HarnessEvent, Selected<S[number]>>;
}
