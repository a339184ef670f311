import { noop } from 'rxjs';
import { guarded } from '../events/guarded';
import type { Command } from '../events/HarnessEvent';
import type { Scope } from '../scope/Scope';

export type CommandOf<Kind extends Command['kind']> = Extract<Command, { kind: Kind }>;

/**
 * Publishes an accepted command, and calls `act` once that event is recorded and delivered. A command often comes from a
 * handler, and the workflow must not go on inside that handler, where its events would only queue up.
 */
export function accept(scope: Scope, command: Command, act: () => void = noop): void {
  const { bus } = scope.run;
  const inReplyTo = bus.eventInDelivery?.seq;
  bus.afterDelivery(guarded<void>(act, 'A command'));
  scope.publish({
    type: 'harness',
    topic: 'harness:command',
    ...command,
    ...(inReplyTo !== undefined && { inReplyTo }),
  });
}
