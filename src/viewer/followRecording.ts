import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { toError } from '../events/HarnessError';
import { isRunAlive } from '../process/isRunAlive';
import { findLaterJournal, takesCommands } from './journals';
import type { RunStatus } from './Message';
import { RecordingTail } from './RecordingTail';

const POLL_MS = 100;
/** Looking for a process costs far more than looking at a file. */
const PROBE_MS = { alive: 1000, dead: 10_000 };
const NEWER_RUN_MS = 1000;

/**
 * Streams a recording as server-sent events, from after `lastEventId` until `signal` aborts. The file is
 * the only buffer: a batch is read only when the browser has taken the previous one.
 */
export async function* followRecording(
  path: string,
  lastEventId: string | undefined,
  signal: AbortSignal,
): AsyncGenerator<string> {
  const tail = new RecordingTail(path, lastEventId);
  let [alive, nextProbeAt, sentStatus] = [false, 0, ''];
  let newer: { id?: string; nextLookAt: number } = { nextLookAt: 0 };
  yield 'retry: 1000\n\n';

  while (!signal.aborted) {
    let problem: string | undefined;
    try {
      const message = tail.next();
      if (message) {
        if (!alive) nextProbeAt = 0;
        if (tail.isAtStart) [nextProbeAt, sentStatus] = [0, ''];
        yield `id: ${tail.bookmark}\ndata: ${message}\n\n`;
        await nextTurn();
        continue;
      }
      if (tail.runId !== undefined && Date.now() >= nextProbeAt) {
        alive = isRunAlive(path, tail.runId);
        nextProbeAt = Date.now() + PROBE_MS[alive ? 'alive' : 'dead'];
        // Read once more, or a run that has just succeeded would show as dead for a moment.
        if (!alive) continue;
      }
    } catch (error) {
      [alive, nextProbeAt, problem] = [false, 0, toError(error).message];
    }
    if (Date.now() >= newer.nextLookAt)
      newer = { id: findLaterJournal(path)?.id, nextLookAt: Date.now() + NEWER_RUN_MS };
    const isListening = alive && takesCommands(path);
    const status = JSON.stringify({
      kind: 'standing',
      alive,
      problem,
      isListening,
      newerRun: newer.id,
    } satisfies RunStatus);
    if (status !== sentStatus) yield `data: ${status}\n\n`;
    sentStatus = status;
    await sleep(POLL_MS);
  }
}
