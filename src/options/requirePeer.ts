import { codeOf, HarnessError, toError } from '../events/HarnessError';

/** Loads an optional peer dependency. `user` is what needs it, and `install` what to give `npm install`. */
export function requirePeer<T>(load: () => T, user: string, install: string): T {
  try {
    return load();
  } catch (cause) {
    const [reason] = toError(cause).message.split('\n');
    const problem =
      codeOf(cause) === 'MODULE_NOT_FOUND'
        ? 'needs a package that is not installed'
        : 'could not load a package';
    throw new HarnessError('PEER_MISSING', `${user} ${problem} (${reason}). Run: npm install ${install}`, {
      cause,
    });
  }
}
