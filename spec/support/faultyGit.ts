import { chmodSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { folder } from './folders';
import { BARE_PATH } from './gitUnderTest';

/** Where the runtime keeps each of its indexes, as shell patterns. */
export const INDEXES = {
  worktree: '*/.snapshots/index',
  project: '*-git-*/index',
  merge: '*/merge-index',
  commit: '*-index-*/index',
};

/**
 * A PATH whose `git` is the real one, but runs `spoil` after each `command` that has used such an index. In
 * `spoil`, `git` works on that index. It does so only while `$OUT/faulty` exists.
 */
export function faultyGit(index, command, spoil = 'git read-tree --empty') {
  return wrappedGit(`git "$@" || exit
case "\${GIT_INDEX_FILE:-$GIT_DIR/index} $* " in ${index}*" ${command} "*) [ ! -e "$OUT/faulty" ] || { ${spoil}; };; esac`);
}

/** A PATH whose `git` is this shell, in which `git` is the real one. */
export function wrappedGit(script) {
  const dir = folder({ git: `#!/bin/sh\nPATH='${BARE_PATH}'\n${script}\n` });
  chmodSync(join(dir, 'git'), 0o755);
  return [dir, BARE_PATH].join(delimiter);
}
