// The specs use the git that comes first on PATH. Nothing here needs jest, so the soak and benchmarks use it too.
import { existsSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';

const SYSTEM = ['/usr/bin', '/bin'];
const gitFolder = (process.env.PATH ?? '').split(delimiter).find((dir) => existsSync(join(dir, 'git')));

/** A PATH with that git, this Node and the system's programs. */
export const BARE_PATH = [
  ...(gitFolder && !SYSTEM.includes(gitFolder) ? [gitFolder] : []),
  dirname(process.execPath),
  ...SYSTEM,
].join(delimiter);

/** For a spec's own git commands. With GIT_DEFAULT_REF_FORMAT=reftable, the repositories that they make are of that kind. */
export const GIT_ENV = {
  PATH: BARE_PATH,
  GIT_CONFIG_GLOBAL: '/dev/null',
  GIT_CONFIG_NOSYSTEM: '1',
  GIT_DEFAULT_REF_FORMAT: process.env.GIT_DEFAULT_REF_FORMAT,
};
