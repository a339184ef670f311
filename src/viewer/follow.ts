import { setImmediate as turn, setTimeout as sleep } from 'node:timers/promises';
import { toError } from '../events/HarnessError';
import { isLiving } from './isLiving';
import type { Standing } from './Message';
import { RecordingTail } from './RecordingTail';

const POLL_MS = 100;
/** Looking for a process costs far more than looking at a file. */
const ASK_AGAIN_MS = { alive: 1000, dead: 10_000 };

/**
 * A recording as server-sent events, from the one after `lastEventId` until `signal` aborts. The file is
 * the only buffer: nothing is read before the browser has taken what came before.
 */
export async function* follow(
  path: string,
  lastEventId: string | undefined,
  signal: AbortSignal,
): AsyncGenerator<string> {
  const tail = new RecordingTail(path, lastEventId);
  let [alive, askAt, told] = [false, 0, ''];
  yield 'retry: 1000\n\n';

  while (!signal.aborted) {
    let problem: string | undefined;
    try {
      const message = tail.next();
      if (message) {
        if (!alive) askAt = 0;
        if (tail.isAtStart) [askAt, told] = [0, ''];
        yield `id: ${tail.bookmark}\ndata: ${message}\n\n`;
        await turn();
        continue;
      }
      if (tail.runId !== undefined && Date.now() >= askAt) {
        alive = isLiving(path, tail.runId);
        askAt = Date.now() + ASK_AGAIN_MS[alive ? 'alive' : 'dead'];
        // Read once more, or a run that has just ended well would show as dead for a moment.
        if (!alive) continue;
      }
    } catch (error) {
      [alive, askAt, problem] = [false, 0, toError(error).message];
    }
    const standing = JSON.stringify({ kind: 'standing', alive, problem } satisfies Standing);
    if (standing !== told) yield `data: ${(told = standing)}\n\n`;
    await sleep(POLL_MS);
  }
}
