import { createHash } from 'node:crypto';
import { chmod, mkdir, realpath, rmdir, symlink, unlink, writeFile } from 'node:fs/promises';
import { posix } from 'node:path';
import { codeOf, HarnessError, toError } from '../events/HarnessError';
import { Disk, toGitMode } from './Disk';
import { succeeds } from './git';
import { fromLatin1, toFsPath } from './gitPaths';
import { PrivateGit } from './PrivateGit';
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
  const flaw = findFlaw(files);
  if (flaw) throw failure(flaw, 'Nothing was changed. Record the run again.');

  try {
    const objectFormat = files.some(({ newId }) => newId?.length === 64) ? 'sha256' : 'sha1';
    const git = PrivateGit.create(await realpath(dir), objectFormat);
    await apply(git, files).finally(() => git.remove());
  } catch (error) {
    // A plain exit code means that git rejected the patch. Any other failure comes from the machine.
    const isRejected = codeOf(error) === 'GIT_FAILED' && !codeOf(toError(error).cause);
    const remedy = isRejected
      ? 'Nothing was changed. Start from the files as they were when it was recorded, or record the run again.'
      : 'Put that right, and try again.';
    throw failure(toError(error).message, remedy, error);
  }
}

function findFlaw(files: FilePatch[]): string | undefined {
  if (files.length === 0) return 'it is not a git patch';
  const stray = files
    .flatMap(({ path, oldPath }) => [path, oldPath])
    .find((path) => path.split('/').some((name) => /^(\.{0,2}|\.git)$/i.test(name)));
  if (stray === undefined) return undefined;
  return `${JSON.stringify(fromLatin1(stray))} is outside the folder, or inside .git`;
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
    // Git tests the whole patch first, but a write can still fail halfway.
    await saved.restore();
    throw error;
  }
  // Git recreates each file, which would make a private one readable by everybody.
  for (const { path, deleted, newMode } of last.values()) {
    if (!deleted && !newMode) await saved.restorePermissions(path);
  }
}

async function isApplied(git: PrivateGit, saved: SavedFiles, patch: FilePatch): Promise<boolean> {
  const file = saved.get(patch.path);
  if (patch.oldPath !== patch.path && saved.get(patch.oldPath)) return false;
  if (patch.deleted || !file) return patch.deleted && !file;
  if (patch.newMode && patch.newMode !== toGitMode(file.isLink, file.permissions)) return false;
  if (hasId(file, patch.newId)) return true;
  if (hasId(file, patch.oldId)) return false;

  // The file has other edits too. It contains the patch if the patch can be reversed.
  return succeeds(git.run([...APPLY, '--reverse', '--check'], { input: patch.text }));
}

function hasId({ content }: SavedFile, id: string | undefined): boolean {
  if (!id) return false;
  const hash = createHash(id.length === 64 ? 'sha256' : 'sha1');
  return hash.update(`blob ${content.length}\0`).update(content).digest('hex').startsWith(id);
}

/** A regular file, or a symbolic link whose content is its target. */
interface SavedFile {
  content: Buffer;
  isLink: boolean;
  permissions: number;
}

/** Backs up files of a folder in memory, so that they can be restored. Paths are relative, in latin1. */
class SavedFiles {
  private readonly files = new Map<string, SavedFile | undefined>();

  constructor(private readonly dir: string) {}

  /** The file as it was when first asked for. */
  get(path: string): SavedFile | undefined {
    if (!this.files.has(path)) this.files.set(path, this.read(path));
    return this.files.get(path);
  }

  /** Puts back every file that has changed, and removes those that were not there. */
  async restore(): Promise<void> {
    const lost: [string, SavedFile][] = [];
    for (const [path, saved] of this.files) {
      const now = this.read(path);
      if (now && saved?.content.equals(now.content) && saved.permissions === now.permissions) continue;
      if (now) await unlink(toFsPath(this.dir, path));
      if (now && !saved) await this.removeEmptyFolders(posix.dirname(path));
      if (saved) lost.push([path, saved]);
    }
    // Written last, since a new file may have been in the place of an old folder.
    for (const [path, { content, isLink }] of lost) {
      const file = toFsPath(this.dir, path);
      await mkdir(toFsPath(this.dir, posix.dirname(path)), { recursive: true });
      await (isLink ? symlink(content, file) : writeFile(file, content));
      await this.restorePermissions(path);
    }
  }

  async restorePermissions(path: string): Promise<void> {
    const saved = this.files.get(path);
    if (saved && !saved.isLink) await chmod(toFsPath(this.dir, path), saved.permissions);
  }

  private read(path: string): SavedFile | undefined {
    try {
      const disk = new Disk(this.dir);
      const stats = disk.file(path);
      if (!stats) return undefined;
      const content = disk.content(path, stats);
      return { content, isLink: stats.isSymbolicLink(), permissions: stats.mode & 0o7777 };
    } catch (error) {
      if (codeOf(error) === 'ENOENT') return undefined;
      throw error;
    }
  }

  private async removeEmptyFolders(folder: string): Promise<void> {
    if (folder === '.') return;
    await rmdir(toFsPath(this.dir, folder)).then(
      () => this.removeEmptyFolders(posix.dirname(folder)),
      () => undefined,
    );
  }
}
