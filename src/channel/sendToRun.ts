import { connect } from 'node:net';
import { json } from 'node:stream/consumers';
import { toCommand } from '../control/commands';
import { HarnessError, toError } from '../events/HarnessError';
import type { Command } from '../events/HarnessEvent';
import { findAddress, type Reply } from './address';

const TIME_TO_REPLY_MS = 30_000;

/** Whether a journal's run is live, and takes commands. */
export function isListening(journalFolder: string): boolean {
  return findAddress(journalFolder) !== undefined;
}

/** Sends a command to a journal's live run. Rejects with `INVALID_USAGE` and the reason, unless the run accepts it. */
export async function sendToRun(journalFolder: string, command: Command): Promise<void> {
  const line = `${JSON.stringify(toCommand(command))}\n`;
  const path = findAddress(journalFolder);
  if (!path) throw new HarnessError('INVALID_USAGE', 'The run is not at work, so it takes no command.');

  const socket = connect(path).setTimeout(TIME_TO_REPLY_MS, () => socket.destroy(new Error('it timed out')));
  socket.write(line);
  const { problem } = (await json(socket).catch((cause: unknown) => {
    const message = `The run did not reply (${toError(cause).message}). It may be suspended, or may just have ended: see \`harness status\`.`;
    throw new HarnessError('INVALID_USAGE', message, { cause });
  })) as Reply;
  if (problem !== undefined) throw new HarnessError('INVALID_USAGE', problem);
}
