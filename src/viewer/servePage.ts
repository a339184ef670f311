import { randomBytes, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { pipeline } from 'node:stream/promises';
import { HarnessError, toError } from '../events/HarnessError';
import { followRecording } from './followRecording';
import { findLaterJournal } from './journals';
import { buildPage } from './page';
import { takeCommand } from './takeCommand';

/** Allows any port, since a tunnel may change it. Any other host name would allow DNS rebinding. */
const LOOPBACK = /^(127\.0\.0\.1|localhost)(:\d+)?$/i;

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
    const say = (status: number, text: string): void => void respond(status, 'text/plain').end(`${text}\n`);
    const [path, search] = (request.url ?? '').split('?');
    const query = new URLSearchParams(search);

    if (!LOOPBACK.test(request.headers.host ?? '')) return say(403, 'Ask for 127.0.0.1 or localhost.');
    if (!matchesToken(query.get('token') ?? '', token))
      return say(403, 'Open the whole URL that `harness view` printed, with its token.');
    const run = query.get('run');
    const shown = run === null ? recording : findLaterJournal(recording, run)?.recording;
    const method = path === '/command' ? 'POST' : 'GET';

    if (request.method !== method) say(405, `Only ${method} is served here.`);
    else if (shown === undefined)
      say(404, 'There is no such run after the one that `harness view` was started with.');
    else if (path === '/') respond(200, 'text/html').end(before + after);
    else if (path === '/events') streamEvents(shown, request, respond(200, 'text/event-stream'));
    else if (path === '/command') void takeCommand(shown, request).then((reply) => say(...reply));
    else say(404, 'There is no such page.');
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
