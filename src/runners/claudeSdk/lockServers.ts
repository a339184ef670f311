import { firstValueFrom, fromEvent, merge, noop, ReplaySubject } from 'rxjs';
import { HarnessError } from '../../events/HarnessError';
import { status } from '../../scope/publish';
import { currentScope, type Scope } from '../../scope/Scope';
import type { QueryOptions } from './toQueryOptions';

const REMEDY = 'Give mcpServers as a function that makes the servers of one call.';

/** The in-process MCP servers that a call is using, across all runners. */
const inUse = new WeakMap<object, { holder?: Scope; freed$: ReplaySubject<void> }>();

/**
 * Waits for a call's in-process servers, which serve one call at a time, and locks them. Returns the unlock.
 * A mutex cannot lock several servers at once, or stop waiting on an abort.
 */
export async function lockServers(
  { mcpServers = {} }: QueryOptions,
  signal: AbortSignal,
): Promise<() => void> {
  const servers = Object.entries(mcpServers).flatMap(([name, { instance }]) =>
    instance ? [{ name, instance }] : [],
  );
  for (let hasReported = false; ; hasReported = true) {
    if (signal.aborted) return noop;
    const busy = servers.find(({ instance }) => inUse.has(instance));
    const use = busy && inUse.get(busy.instance);
    if (!busy || !use) break;
    const problem = `The MCP server "${busy.name}" serves one call at a time`;
    if (isInside(use.holder))
      throw new HarnessError('INVALID_USAGE', `${problem}, and that call waits for this one. ${REMEDY}`);
    if (!hasReported) status(`${problem}, so this call waits for its turn. ${REMEDY}`);
    await firstValueFrom(merge(use.freed$, fromEvent(signal, 'abort')));
  }

  const freed$ = new ReplaySubject<void>(1);
  for (const { instance } of servers) inUse.set(instance, { holder: currentScope(), freed$ });
  return () => {
    for (const { instance } of servers) inUse.delete(instance);
    freed$.next();
  };
}

/** Whether the calling code runs inside `call`, as one of its tools does. */
function isInside(call: Scope | undefined): boolean {
  for (let scope = currentScope(); scope; scope = scope.parent ?? scope.run.outerScope)
    if (scope === call) return call.options.kind === 'call';
  return false;
}
