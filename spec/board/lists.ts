import { chmodSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { read } from '../support/exec';
import { write } from '../support/folders';

/** An open task for each line, but for headings. */
export const list = (...lines) =>
  lines.map((line) => (line[0] === '#' ? `${line}\n` : `- [ ] ${line}\n`)).join('');

export const ticked = (dir) => [...read(dir, 'tasks.md').matchAll(/\[x\] (\S+)/g)].map(([, id]) => id);

export const coded = ({ calls }) =>
  calls().flatMap((call) => (call.startsWith('Coder') ? call.slice(6) : []));

export const editList = (dir, from, to) =>
  write(dir, { 'tasks.md': read(dir, 'tasks.md').replace(from, to) });

export const patchesIn = (dir) =>
  readdirSync(join(dir, '.harness/runs/patches')).map((name) => read(dir, `.harness/runs/patches/${name}`));

export function hook(dir, script, name = 'pre-commit') {
  write(dir, { [`.git/hooks/${name}`]: `#!/bin/sh\n${script}\n` });
  chmodSync(join(dir, '.git/hooks', name), 0o755);
}

/** Shell that sets $N to the number of this Coder call for its task. */
export const COUNT = 'N=$(grep -c "^Coder $KO_TASK_ID$" "$OUT/calls")';

/** The flags, and the mark, of the two places where a task can work. */
export const PLACES = [
  ["the user's folder", '', []],
  ['a worktree', '[P] ', ['--parallel', '2']],
] as const;
