import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isAlive, processIdentity } from '../process/listProcesses';

const FILE = 'channel.json';
const VERSION = 1;

/** The run's reply to a command: one line of JSON, like the command. */
export interface Reply {
  /** Why the command changed nothing. */
  problem?: string;
}

/** Notes in a journal's folder where its run listens. Another terminal may have another temporary folder. */
export function saveAddress(journalFolder: string, socket: string): void {
  const address = { version: VERSION, socket, process: processIdentity() ?? String(process.pid) };
  writeFileSync(join(journalFolder, FILE), `${JSON.stringify(address)}\n`);
}

/** The socket of a journal's run, if that run listens now. */
export function findAddress(journalFolder: string): string | undefined {
  try {
    const { version, socket, process } = JSON.parse(readFileSync(join(journalFolder, FILE), 'utf8')) as {
      version: unknown;
      socket: string;
      process: string;
    };
    return version === VERSION && existsSync(socket) && isAlive(process) ? socket : undefined;
  } catch {
    return undefined;
  }
}
