import { isUtf8 } from 'node:buffer';
import { assertWithinSizeLimit, MAX_PATCH_BYTES } from './assertions';
import { Disk } from './Disk';
import { isUnder, quotePath, toLatin1 } from './gitPaths';
import type { LargeFiles } from './LargeFiles';
import type { PrivateGit } from './PrivateGit';
import { splitPatch } from './splitPatch';
import { changesBetween, editTree, isRegularFile, objectId, readSizes } from './trees';

const DIFF_FLAGS = ['-r', '--patch', '--binary', '--full-index', '--no-renames', '--ignore-submodules'];

/** The git patch between two trees, for the files under `folder` and relative to it. */
export async function makePatch(
  git: PrivateGit,
  large: LargeFiles,
  { from, to, folder }: Record<'from' | 'to' | 'folder', string>,
): Promise<string> {
  const prefix = toLatin1(folder);
  const all = await changesBetween(git.runWithoutIndex, from, to);
  const changes = all.filter(({ path }) => isUnder(prefix, path));
  const entries = changes.flatMap(({ before, after }) => [before, after]);
  const sizes = await readSizes(git.runWithoutIndex, entries);

  const written = new Map(changes.flatMap(({ path, after }) => (after ? [[path, after]] : [])));
  const storedSize = (path: string): number | undefined => sizes.get(written.get(path) as string);
  const disk = new Disk(git.workTree);
  assertWithinSizeLimit([...written.keys()], (path) => storedSize(path) ?? disk.size(path));
  await large.storeTemporarily([...written.keys()].filter((path) => storedSize(path) === undefined));

  // Where the old content is not stored, or is too large, the patch deletes the file and creates it again.
  const old = changes.flatMap(({ path, before }) => (isRegularFile(before) ? { path, before } : []));
  const isTooLarge = old.reduce((sum, { before }) => sum + (sizes.get(before) ?? 0), 0) > MAX_PATCH_BYTES;
  const dropped = old.filter(({ before }) => isTooLarge || !sizes.has(before));
  const deletions = dropped.map(({ path, before }) =>
    formatDeletion(path.slice(prefix ? prefix.length + 1 : 0), before),
  );
  const rest = [...(folder ? [`--relative=${folder}/`] : []), await editTree(git, from, dropped), to];
  return deletions.join('') + (await diff(git, ['diff-tree', ...DIFF_FLAGS, ...rest]));
}

/** A patch that deletes a file without holding its content. Git applies it only if the file has the entry's id. */
function formatDeletion(path: string, entry: string): string {
  const [a, b, id] = [quotePath(`a/${path}`), quotePath(`b/${path}`), objectId(entry)];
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
