import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { git, write } from '../support/folders';
import { sh } from '../git/files';

export { sh };

/** A list of the tasks T1, T2 and so on, of which the first `done` are ticked. */
export const list = (count, { done = 0, tag = '' } = {}) =>
  Array.from({ length: count }, (_, i) => `- [${i < done ? 'x' : ' '}] T${i + 1} ${tag}thing\n`).join('');

/** A Coder that runs one line of shell for each task, in order. */
export const doing = (...lines) =>
  `case $KO_TASK_ID in\n${lines.map((line, i) => `T${i + 1}) ${line};;\n`).join('')}esac`;

/** Shell that runs `line` only the first time. */
export const once = (line) => `[ -e "$OUT/once" ] || { touch "$OUT/once"; ${line}; }`;

export const PASS = `echo '{"passed":true}'`;

/** Removes every object that no ref needs. */
export const collectGarbage = (dir) => sh(dir, 'git reflog expire --expire=now --all; git gc -q --prune=now');

/** Runs the command that a run gave, as a user would paste it, after `git gc` has done its worst. */
export function restore(dir, output) {
  const commands = new Set([...output.matchAll(/To restore: (.*)/g)].map(([, command]) => command));
  expect(commands.size).toBe(1);
  collectGarbage(dir);
  sh(dir, [...commands][0]);
}

/** What the summary warns of. */
export const warnings = (stdout) => [...stdout.matchAll(/^ {2}! (.*)/gm)].map(([, text]) => text);

/** The subject and the changed files of a commit. */
export const shown = (dir, commit = 'HEAD') =>
  git(dir, 'show', '--format=%s', '--name-status', '--no-renames', commit).trim().split(/\n+/);

export function hook(dir, name, script) {
  write(dir, { [`.git/hooks/${name}`]: `#!/bin/sh\n${script}\n` });
  chmodSync(join(dir, '.git/hooks', name), 0o755);
}
