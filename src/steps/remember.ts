import { Memo } from './Memo';
import { refuseUnlessJson } from './refuseUnlessJson';
import { ONCE } from './storedSteps';

/**
 * Does `work` once. A resumed or replayed run gets the recorded value instead, so use it for whatever
 * steers a workflow and could come out otherwise next time. A value that JSON would change is refused.
 *
 * @example
 * const tickets = await remember('tickets', () => tracker.openTickets());
 */
export function remember<T>(name: string, work: () => T | Promise<T>): Promise<T> {
  return new Memo<T>(name, ONCE, true).run(async () => refuseUnlessJson(`remember('${name}')`, await work()));
}
