import { lastValueFrom, of } from 'rxjs';
import { HarnessError } from '../events/HarnessError';
import type { MemoEvent } from '../events/HarnessEvent';
import type { Scope } from '../events/Scope';
import { scopeOf } from '../events/scopeOf';
import { callSettings } from './CallSettings';

/**
 * Does `work` once. A resumed or replayed run gets the recorded value instead, so use it for whatever
 * steers a workflow and could come out otherwise next time. A value that JSON would change is refused.
 *
 * @example
 * const tickets = await remember('tickets', () => tracker.openTickets());
 */
export async function remember<T>(name: string, work: () => T | Promise<T>): Promise<T> {
  const { value } = await rememberWithPatch(name, async () => ({ value: plain(name, await work()) }));
  return value as T;
}

// Otherwise the first run would have a Date, and only the resumed one a string.
function plain<T>(name: string, value: T): T {
  const seen = new Set<unknown>([value]);
  for (const part of seen) {
    const kind = Object.prototype.toString.call(part).slice(8, -1);
    if (kind === 'Object' || kind === 'Array')
      for (const inner of Object.values(part as object)) seen.add(inner);
    else if (!['String', 'Boolean', 'Null', 'Undefined'].includes(kind) && !Number.isFinite(part)) {
      throw new HarnessError(
        'INVALID_USAGE',
        `remember('${name}') cannot keep ${kind === 'Number' ? String(part) : `a ${kind}`}, which JSON would change. Give it plain objects, arrays, text and numbers.`,
      );
    }
  }
  return value;
}

/** `remember`, for work that changes the run's files: a replay applies its patch. */
export async function rememberWithPatch(
  name: string,
  work: () => Promise<Pick<MemoEvent, 'value' | 'patch'>>,
): Promise<Pick<MemoEvent, 'value'>> {
  const scope = openScope();
  const { memory } = callSettings(scope.run);
  const callId = scope.pathTo(name);
  const recorded = memory?.find(callId) as MemoEvent | undefined;
  if (!recorded && memory?.isReplay) throw notRecorded(callId);
  if (recorded) await lastValueFrom(memory?.redo(scope, recorded) ?? of(null));
  const { value, patch } = recorded ?? (await work());
  publish(scope, { callId, value, ...(patch && { patch }) });
  return { value };
}

/** What the next `note` or `remember` of this name held in the recording, without using it up. */
export function recall<T>(name: string): T | undefined {
  const scope = openScope();
  return (callSettings(scope.run).memory?.find(scope.nextPathTo(name)) as MemoEvent | undefined)?.value as T;
}

/** Records a value for a later run to `recall`. */
export function note<T>(name: string, value: T): T {
  const scope = openScope();
  publish(scope, { callId: scope.pathTo(name), value });
  return value;
}

export function isReplay(): boolean {
  return callSettings(scopeOf().run).memory?.isReplay === true;
}

export function notRecorded(callId: string): HarnessError {
  return new HarnessError(
    'REPLAY_CALL_MISSING',
    `The recording has no result for "${callId}": that run stopped earlier, or had other tasks or options. Replay runs nothing live, so record the run again.`,
  );
}

function openScope(): Scope {
  const scope = scopeOf();
  if (scope.reason) throw scope.reason;
  return scope;
}

function publish(scope: Scope, memo: Pick<MemoEvent, 'callId' | 'value' | 'patch'>): void {
  scope.nearestOpen.publish({ type: 'harness', topic: 'harness:memo', ...memo });
  // A failed write has ended the run by now, and the workflow must not act on what was not recorded.
  if (scope.reason) throw scope.reason;
}
