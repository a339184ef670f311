import type { IncomingMessage } from 'node:http';
import { dirname } from 'node:path';
import { json } from 'node:stream/consumers';
import { sendToRun } from '../channel/sendToRun';
import { toCommand } from '../control/commands';
import { toError } from '../events/HarnessError';
import type { Command } from '../events/HarnessEvent';
import { takesCommands } from './journals';

const MAX_BYTES = 64 * 1024;

/** Passes the command in a request's body to a recording's run. Gives the status and the text of the response. */
export async function takeCommand(recording: string, request: IncomingMessage): Promise<[number, string]> {
  const { 'content-type': type = '', 'content-length': length } = request.headers;
  if (!isSameOrigin(request)) return [403, 'Only the timeline’s own page may send a command.'];
  if (!/^application\/json\s*(;|$)/i.test(type)) return [415, 'Send the command as application/json.'];
  if (length === undefined) return [411, 'Send the command with a Content-Length.'];
  if (Number(length) > MAX_BYTES) return [413, `A command may hold ${MAX_BYTES / 1024} KB at most.`];

  let command: Command;
  try {
    command = toCommand(await json(request));
  } catch (error) {
    return [400, toError(error).message];
  }
  if (!takesCommands(recording)) return [409, 'The run is not live, so it takes no command.'];
  return sendToRun(dirname(recording), command).then(
    () => [200, 'The run took the command.'],
    (error: unknown) => [409, toError(error).message],
  );
}

/** A browser says where each POST comes from. A request that does not say comes from no web page. */
function isSameOrigin({ headers }: IncomingMessage): boolean {
  const own = `http://${headers.host}`;
  const { origin = own, 'sec-fetch-site': site = 'same-origin' } = headers;
  return origin === own && site === 'same-origin';
}
