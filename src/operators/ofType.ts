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
  const matchers = selectors.map(matcher);
  const selected = filter((event: HarnessEvent) => matchers.some((matches) => matches(event)));
  return selected as OperatorFunction<HarnessEvent, Selected<S[number]>>;
}
