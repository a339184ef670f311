import { randomBytes, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { pipeline } from 'node:stream/promises';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { HarnessError, toError } from '../events/HarnessError';
import { isRunAlive } from '../process/isRunAlive';
import type { RunStatus } from './Message';
import { buildPage } from './page';
import { RecordingTail } from './RecordingTail';

/** Allows any port, since a tunnel may change it. Any other host name would allow DNS rebinding. */
const LOOPBACK = /^(127\.0\.0\.1|localhost)(:\d+)?$/i;

const POLL_MS = 100;
/** Looking for a process costs far more than looking at a file. */
const PROBE_MS = { alive: 1000, dead: 10_000 };

/** Serves the timeline of a recording on loopback, to whoever has the URL with its token. Port 0 picks a free port. */
export async function servePage(
  recording: string,
  port = 0,
): Promise<{ url: string; close(): Promise<void> }> {
  const token = randomBytes(24).toString('base64url');
  const { policy, before, after } = buildPage('server');

  const server = createServer((request, response) => {
    const respond = (status: number, type: string): ServerResponse =>
      response.writeHead(status, {
        'Content-Type': `${type}; charset=utf-8`,
        'Content-Security-Policy': `${policy}; frame-ancestors 'none'`,
        'Cache-Control': 'no-store',
        'Cross-Origin-Resource-Policy': 'same-origin',
        'Referrer-Policy': 'no-referrer',
        'X-Content-Type-Options': 'nosniff',
      });
    const refuse = (status: number, why: string): void => void respond(status, 'text/plain').end(`${why}\n`);
    const [path, query] = (request.url ?? '').split('?');

    if (!LOOPBACK.test(request.headers.host ?? '')) refuse(403, 'Ask for 127.0.0.1 or localhost.');
    else if (!matchesToken(new URLSearchParams(query).get('token') ?? '', token))
      refuse(403, 'Open the whole URL that `harness view` printed, with its token.');
    else if (request.method !== 'GET') refuse(405, 'Only GET is served.');
    else if (path === '/') respond(200, 'text/html').end(before + after);
    else if (path === '/events') streamEvents(recording, request, respond(200, 'text/event-stream'));
    else refuse(404, 'There is no such page.');
  });

  try {
    await once(server.listen(port, '127.0.0.1'), 'listening');
  } catch (cause) {
    const message = `Cannot serve the timeline: ${toError(cause).message}. Give another --port, or none.`;
    throw new HarnessError('INVALID_USAGE', message, { cause });
  }
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/?token=${token}`,
    async close() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}

function streamEvents(recording: string, request: IncomingMessage, response: ServerResponse): void {
  const disconnect = new AbortController();
  response.on('close', () => disconnect.abort());
  const lastEventId = request.headers['last-event-id']?.toString();
  // The stream ends only when the browser disconnects, which is not an error.
  pipeline(followRecording(recording, lastEventId, disconnect.signal), response).catch(() => undefined);
}

function matchesToken(given: string, token: string): boolean {
  const [a, b] = [Buffer.from(given), Buffer.from(token)];
  return a.length === b.length && timingSafeEqual(a, b);
}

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
    const status = JSON.stringify({ kind: 'standing', alive, problem } satisfies RunStatus);
    if (status !== sentStatus) yield `data: ${status}\n\n`;
    sentStatus = status;
    await sleep(POLL_MS);
  }
}
