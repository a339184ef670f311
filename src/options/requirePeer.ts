import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { codeOf, HarnessError, toError } from '../events/HarnessError';

/** Loads an optional peer dependency. `user` is what needs it, and `install` what to give `npm install`. */
export function requirePeer<T>(load: () => T, user: string, install: string): T {
  try {
    return load();
  } catch (cause) {
    throw peerMissing(cause, user, install);
  }
}

/** `requirePeer`, for a peer that is an ES module. */
export function importPeer<T>(load: () => Promise<T>, user: string, install: string): Promise<T> {
  return load().catch((cause: unknown) => Promise.reject(peerMissing(cause, user, install)));
}

function peerMissing(cause: unknown, user: string, install: string): HarnessError {
  const [reason] = toError(cause).message.split('\n');
  const problem = codeOf(cause)?.endsWith('MODULE_NOT_FOUND')
    ? 'needs a package that is not installed'
    : 'could not load a package';
  const message = `${user} ${problem} (${reason}). Run: npm install ${isInstalledGlobally() ? '-g ' : ''}${install}`;
  return new HarnessError('PEER_MISSING', message, { cause });
}

/** A global copy finds only global peers. npm keeps those in `lib/node_modules`, which belongs to no project. */
function isInstalledGlobally(): boolean {
  const [, lib] = /^(.*\/lib)\/node_modules\/@openharness\//.exec(__dirname) ?? [];
  return lib !== undefined && !existsSync(join(lib, 'package.json'));
}
