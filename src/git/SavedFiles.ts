import { chmod, mkdir, readFile, readlink, rmdir, symlink, unlink, writeFile } from 'node:fs/promises';
import { posix } from 'node:path';
import { codeOf } from '../events/HarnessError';
import { Disk } from './Disk';
import { locate } from './gitPaths';

/** A regular file, or a symbolic link whose content is its target. */
export interface SavedFile {
  content: Buffer;
  isLink: boolean;
  permissions: number;
}

/** Some files of a folder as they were, so that they can be put back. Paths are relative, in latin1. */
export class SavedFiles {
  private readonly files = new Map<string, SavedFile | undefined>();

  constructor(private readonly dir: string) {}

  /** The file as it was when first asked for. */
  async get(path: string): Promise<SavedFile | undefined> {
    if (!this.files.has(path)) this.files.set(path, await this.read(path));
    return this.files.get(path);
  }

  /** Puts back every file that has changed, and removes those that were not there. */
  async restore(): Promise<void> {
    const lost: [string, SavedFile][] = [];
    for (const [path, saved] of this.files) {
      const now = await this.read(path);
      if (now && saved?.content.equals(now.content) && saved.permissions === now.permissions) continue;
      if (now) await unlink(this.locate(path));
      if (now && !saved) await this.prune(posix.dirname(path));
      if (saved) lost.push([path, saved]);
    }
    // Only now, since a new file may have stood where an old one's folder was.
    for (const [path, { content, isLink }] of lost) {
      await mkdir(this.locate(posix.dirname(path)), { recursive: true });
      await (isLink ? symlink(content, this.locate(path)) : writeFile(this.locate(path), content));
      await this.restorePermissions(path);
    }
  }

  async restorePermissions(path: string): Promise<void> {
    const saved = this.files.get(path);
    if (saved && !saved.isLink) await chmod(this.locate(path), saved.permissions);
  }

  /** What lies beyond a symbolic link is not in the folder, and counts as absent. */
  private async read(path: string): Promise<SavedFile | undefined> {
    try {
      const stats = new Disk(this.dir).file(path);
      if (!stats) return undefined;
      const [file, isLink] = [this.locate(path), stats.isSymbolicLink()];
      const content = await (isLink ? readlink(file, 'buffer') : readFile(file));
      return { content, isLink, permissions: stats.mode & 0o7777 };
    } catch (error) {
      if (codeOf(error) === 'ENOENT') return undefined;
      throw error;
    }
  }

  private async prune(folder: string): Promise<void> {
    if (folder === '.') return;
    await rmdir(this.locate(folder)).then(
      () => this.prune(posix.dirname(folder)),
      () => undefined,
    );
  }

  private locate(path: string): Buffer {
    return locate(this.dir, path);
  }
}
