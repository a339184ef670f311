import { isUtf8 } from 'node:buffer';
import { Disk } from './Disk';
import { isUnder, latin1, quoted } from './gitPaths';
import type { LargeFiles } from './LargeFiles';
import { editTree } from './mergeChanges';
import type { PrivateGit } from './PrivateGit';
import { MAX_CHANGES, refuseTooLarge } from './sizeLimit';
import { splitPatch } from './splitPatch';
import { changesBetween, idOf, isRegularFile, sizesOf } from './trees';

const DIFF = [
  'diff-tree',
  '-r',
  '--patch',
  '--binary',
  '--full-index',
  '--no-renames',
  '--ignore-submodules',
];

/** The git patch between two trees, for the files under `folder` and relative to it. */
export async function makePatch(
  git: PrivateGit,
  large: LargeFiles,
  { from, to, folder }: Record<'from' | 'to' | 'folder', string>,
): Promise<string> {
  const prefix = latin1(folder);
  const changes = (await changesBetween(git.runWithoutIndex, from, to)).filter(({ path }) =>
    isUnder(prefix, path),
  );
  const entries = changes.flatMap(({ before, after }) => [before ?? [], after ?? []].flat());
  const sizes = await sizesOf(git.runWithoutIndex, entries);

  const written = new Map(changes.flatMap(({ path, after }) => (after ? [[path, after] as const] : [])));
  const storedSize = (path: string): number | undefined => sizes.get(written.get(path) as string);
  const disk = new Disk(git.workTree);
  refuseTooLarge([...written.keys()], (path) => storedSize(path) ?? disk.size(path));
  await large.lend([...written.keys()].filter((path) => storedSize(path) === undefined));

  // Where the old content is not stored, or is too much to hold, the patch deletes the file and writes it anew.
  const old = changes.flatMap(({ path, before }) => (isRegularFile(before) ? { path, before } : []));
  const isTooMuch = old.reduce((sum, { before }) => sum + (sizes.get(before) ?? 0), 0) > MAX_CHANGES;
  const dropped = old.filter(({ before }) => isTooMuch || !sizes.has(before));
  const deletions = dropped.map(({ path, before }) =>
    deletionOf(path.slice(prefix ? prefix.length + 1 : 0), before),
  );
  const rest = [...(folder ? [`--relative=${folder}/`] : []), await editTree(git, from, dropped), to];
  return deletions.join('') + (await diff(git, [...DIFF, ...rest]));
}

/** Git applies this only to a file that has the entry's id. */
function deletionOf(path: string, entry: string): string {
  const [a, b, id] = [quoted(`a/${path}`), quoted(`b/${path}`), idOf(entry)];
  return [
    `diff --git ${a} ${b}`,
    `deleted file mode ${entry.slice(0, 6)}`,
    `index ${id}..${'0'.repeat(id.length)}`,
    `Binary files ${a} and /dev/null differ\n`,
  ].join('\n');
}

async function diff(git: PrivateGit, args: string[]): Promise<string> {
  const patch = await git.runWithoutIndex(args);
  if (isUtf8(patch)) return patch.toString();

  // Text in another encoding would not survive as a string, so those files go in binary form.
  const binary = await git.runWithoutIndex(args, { config: { 'diff.default.binary': 'true' } });
  const binaries = splitPatch(binary.toString());
  return splitPatch(patch.toString('latin1'))
    .map(({ text }) => Buffer.from(text, 'latin1'))
    .map((bytes, i) => (isUtf8(bytes) ? bytes.toString() : binaries[i]?.text))
    .join('');
}
