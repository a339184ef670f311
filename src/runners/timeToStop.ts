import { distinctUntilChanged, NEVER, type Observable, of, switchMap, timer } from 'rxjs';
import { after, type TimeLimits } from '../process/runProcess';
import type { Progress } from './decoders/Decoder';

export const BACKGROUND_TIMEOUT_MS = 2 * 60_000;

/** The time limits of an agent's call. */
export interface CallLimits extends TimeLimits {
  /** How long an agent that has replied may wait for its background commands. Default two minutes; 0 is no limit. */
  backgroundTimeoutMs?: number;
}

/** Emits when an agent that has not exited should be stopped. */
export function timeToStop(
  progress$: Observable<Progress>,
  backgroundTimeoutMs = BACKGROUND_TIMEOUT_MS,
): Observable<unknown> {
  const stop: Record<Progress, Observable<unknown>> = {
    working: NEVER,
    // Codex would wait for ever. This is as long as Claude Code goes on trying.
    offline: timer(3 * 60_000),
    background: after(backgroundTimeoutMs, 'asked'),
    finished: timer(3000),
    failed: of(0),
  };
  return progress$.pipe(
    distinctUntilChanged(),
    switchMap((progress) => stop[progress]),
  );
}
