import { randomBytes, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { pipeline } from 'node:stream/promises';
import { HarnessError, toError } from '../events/HarnessError';
import { follow } from './follow';
import { page } from './page';

/** Any port, since a tunnel may change it. Another name is a web page's way in, by DNS rebinding. */
const LOOPBACK = /^(127\.0\.0\.1|localhost)(:\d+)?$/i;

export interface Served {
  /** It holds the token. */
  url: string;
  close(): Promise<void>;
}

/** Serves the timeline of a recording on loopback, to whoever has the URL. Port 0 is any free one. */
export async function servePage(recording: string, port = 0): Promise<Served> {
  const token = randomBytes(24).toString('base64url');
  const { policy, before, after } = page('server');

  const server = createServer((request, response) => {
    const answer = (status: number, type: string): ServerResponse =>
      response.writeHead(status, {
        'Content-Type': `${type}; charset=utf-8`,
        'Content-Security-Policy': `${policy}; frame-ancestors 'none'`,
        'Cache-Control': 'no-store',
        'Cross-Origin-Resource-Policy': 'same-origin',
        'Referrer-Policy': 'no-referrer',
        'X-Content-Type-Options': 'nosniff',
      });
    const refuse = (status: number, why: string): void => void answer(status, 'text/plain').end(`${why}\n`);
    const [path, query] = (request.url ?? '').split('?');

    if (!LOOPBACK.test(request.headers.host ?? '')) refuse(403, 'Ask for 127.0.0.1 or localhost.');
    else if (!isSame(new URLSearchParams(query).get('token') ?? '', token))
      refuse(403, 'Open the whole URL that `harness view` printed, with its token.');
    else if (request.method !== 'GET') refuse(405, 'Only GET is served.');
    else if (path === '/') answer(200, 'text/html').end(before + after);
    else if (path === '/events') stream(recording, request, answer(200, 'text/event-stream'));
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

function stream(recording: string, request: IncomingMessage, response: ServerResponse): void {
  const gone = new AbortController();
  response.on('close', () => gone.abort());
  const messages = follow(recording, request.headers['last-event-id']?.toString(), gone.signal);
  // It ends only when the browser leaves, which is no failure.
  pipeline(messages, response).catch(() => undefined);
}

function isSame(given: string, token: string): boolean {
  const [a, b] = [Buffer.from(given), Buffer.from(token)];
  return a.length === b.length && timingSafeEqual(a, b);
}
