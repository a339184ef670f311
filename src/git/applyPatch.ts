import { createHash } from 'node:crypto';
import { realpath } from 'node:fs/promises';
import { codeOf, HarnessError, toError } from '../events/HarnessError';
import { modeOf } from './Disk';
import { readable } from './gitPaths';
import { PrivateGit } from './PrivateGit';
import { type SavedFile, SavedFiles } from './SavedFiles';
import { type FilePatch, splitPatch } from './splitPatch';

const APPLY = ['apply', '--whitespace=nowarn'];

/**
 * Applies a git patch to the files in `dir`, wholly or not at all. It needs no repository, and changes none.
 * A file that already has the patch's result is left alone.
 */
export async function applyPatch(dir: string, patch: string): Promise<void> {
  if (patch === '') return;
  const failure = (why: string, remedy: string, cause?: unknown): HarnessError =>
    new HarnessError('PATCH_FAILED', `A patch cannot be applied in ${dir}: ${why}. ${remedy}`, { cause });

  const files = splitPatch(patch);
  const flaw = flawOf(files);
  if (flaw) throw failure(flaw, 'Nothing was changed. Record the run again.');

  try {
    const objectFormat = files.some(({ newId }) => newId?.length === 64) ? 'sha256' : 'sha1';
    const git = PrivateGit.create(await realpath(dir), objectFormat);
    await apply(git, files).finally(() => git.remove());
  } catch (error) {
    // Git gives an exit code when it has judged the patch. Any other fault is the machine's.
    const misfit = codeOf(error) === 'GIT_FAILED' && !codeOf(toError(error).cause);
    const remedy = misfit
      ? 'Nothing was changed. Start from the files as they were when it was recorded, or record the run again.'
      : 'Put that right, and try again.';
    throw failure(toError(error).message, remedy, error);
  }
}

function flawOf(files: FilePatch[]): string | undefined {
  if (files.length === 0) return 'it is not a git patch';
  const stray = files
    .flatMap(({ path, oldPath }) => [path, oldPath])
    .find((path) => path.split('/').some((name) => /^(\.{0,2}|\.git)$/i.test(name)));
  if (stray === undefined) return undefined;
  return `${JSON.stringify(readable(stray))} is outside the folder, or inside .git`;
}

async function apply(git: PrivateGit, files: FilePatch[]): Promise<void> {
  const saved = new SavedFiles(git.workTree);
  // A file that becomes a link has two parts, and the last one says how it ends.
  const last = new Map(files.map((file) => [file.path, file]));
  for (const file of last.values()) if (await isApplied(git, saved, file)) last.delete(file.path);
  if (last.size === 0) return;

  const input = files.flatMap(({ path, text }) => (last.has(path) ? text : [])).join('');
  try {
    await git.run(APPLY, { input });
  } catch (error) {
    // Git checks the whole patch first, but a write can still fail halfway.
    await saved.restore();
    throw error;
  }
  // Git makes each file anew, which would open a private one to everybody.
  for (const { path, deleted, newMode } of last.values()) {
    if (!deleted && !newMode) await saved.restorePermissions(path);
  }
}

async function isApplied(git: PrivateGit, saved: SavedFiles, patch: FilePatch): Promise<boolean> {
  const file = await saved.get(patch.path);
  if (patch.oldPath !== patch.path && (await saved.get(patch.oldPath))) return false;
  if (patch.deleted || !file) return patch.deleted && !file;
  if (patch.newMode && patch.newMode !== modeOf(file.isLink, file.permissions)) return false;
  if (hasId(file, patch.newId)) return true;
  if (hasId(file, patch.oldId)) return false;

  // The file has other edits too. It holds this one if this one can be taken out.
  return git.run([...APPLY, '--reverse', '--check'], { input: patch.text }).then(
    () => true,
    () => false,
  );
}

function hasId({ content }: SavedFile, id: string | undefined): boolean {
  if (!id) return false;
  const hash = createHash(id.length === 64 ? 'sha256' : 'sha1');
  return hash.update(`blob ${content.length}\0`).update(content).digest('hex').startsWith(id);
}
