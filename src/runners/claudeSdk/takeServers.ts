import { firstValueFrom, fromEvent, merge, noop, ReplaySubject } from 'rxjs';
import { HarnessError } from '../../events/HarnessError';
import { status } from '../../scope/publish';
import { currentScope, type Scope } from '../../scope/Scope';
import type { SdkOptions } from './sdkOptionsOf';

const REMEDY = 'Give mcpServers as a function that makes the servers of one call.';

/** The in-process MCP servers that a call is using, across all runners. */
const inUse = new WeakMap<object, { holder?: Scope; freed$: ReplaySubject<void> }>();

/**
 * Waits until no other call uses one of these servers, and takes them. An in-process server serves one call,
 * and a second would go without its tools. Gives the function that frees them. An abort ends the wait.
 */
export async function takeServers({ mcpServers = {} }: SdkOptions, signal: AbortSignal): Promise<() => void> {
  const servers = Object.entries(mcpServers).flatMap(([name, { instance }]) =>
    instance ? [{ name, instance }] : [],
  );
  for (let isTold = false; ; isTold = true) {
    if (signal.aborted) return noop;
    const busy = servers.find(({ instance }) => inUse.has(instance));
    const use = busy && inUse.get(busy.instance);
    if (!busy || !use) break;
    const problem = `The MCP server "${busy.name}" serves one call at a time`;
    if (isInside(use.holder))
      throw new HarnessError('INVALID_USAGE', `${problem}, and that call waits for this one. ${REMEDY}`);
    if (!isTold) status(`${problem}, so this call waits for its turn. ${REMEDY}`);
    await firstValueFrom(merge(use.freed$, fromEvent(signal, 'abort')));
  }

  const freed$ = new ReplaySubject<void>(1);
  for (const { instance } of servers) inUse.set(instance, { holder: currentScope(), freed$ });
  return () => {
    for (const { instance } of servers) inUse.delete(instance);
    freed$.next();
  };
}

/** Whether this code was started by that call, as one of its tools is. */
function isInside(call: Scope | undefined): boolean {
  for (let scope = currentScope(); scope; scope = scope.parent ?? scope.run.madeIn)
    if (scope === call) return call.options.kind === 'call';
  return false;
}
