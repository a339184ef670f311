import { createHash } from 'node:crypto';
import { createReadStream, fstatSync, lstatSync, readFileSync, readlinkSync, type Stats } from 'node:fs';
import { posix } from 'node:path';
import { codeOf } from '../events/HarnessError';
import { toFsPath } from './gitPaths';

/** Larger files are hashed as a stream. Reading a smaller one whole is several times as fast. */
const STREAMED_BYTES = 2 ** 20;
const GONE = ['ENOENT', 'ENOTDIR', 'EISDIR'];

/** The mode that git gives a link, or a file with these permissions. */
export function toGitMode(isLink: boolean, permissions: number): string {
  if (isLink) return '120000';
  return permissions & 0o100 ? '100755' : '100644';
}

/**
 * Reads the files under a folder without git. Paths are relative, in latin1. It caches which folders exist, so make a
 * new one whenever the files may have changed.
 */
export class Disk {
  private readonly folders = new Map([['.', true]]);

  constructor(private readonly top: string) {}

  /** The stats of a regular file or a link. As for git, a path that leads through a link is absent. */
  file(path: string): Stats | undefined {
    const stats = this.stat(path);
    return stats?.isFile() || stats?.isSymbolicLink() ? stats : undefined;
  }

  /** In bytes, or 0 for an absent file. */
  size(path: string): number {
    return this.file(path)?.size ?? 0;
  }

  isFolder(path: string): boolean {
    if (!this.folders.has(path)) this.folders.set(path, this.stat(path)?.isDirectory() === true);
    return this.folders.get(path) as boolean;
  }

  /** Whether a folder has a `.git` of its own. */
  isRepository(path: string): boolean {
    return this.stat(`${path}/.git`) !== undefined;
  }

  /** Changes whenever the file is written. For an absent file, changes whenever its folder does. */
  stamp(path: string, stats = this.stat(path)): string {
    if (stats) return `${stats.ino} ${stats.mode} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}`;
    return path === '.' ? '' : `absent from ${this.stamp(posix.dirname(path))}`;
  }

  /** The mode and id that a git tree would give the file. Undefined if the file has just vanished. */
  async entry(path: string, stats: Stats, idLength: number): Promise<string | undefined> {
    const hash = createHash(idLength === 64 ? 'sha256' : 'sha1').update(`blob ${stats.size}\0`);
    try {
      if (stats.size <= STREAMED_BYTES) hash.update(this.content(path, stats));
      else for await (const chunk of createReadStream(toFsPath(this.top, path))) hash.update(chunk as Buffer);
    } catch (error) {
      if (GONE.includes(codeOf(error) ?? '')) return undefined;
      throw error;
    }
    return `${toGitMode(stats.isSymbolicLink(), stats.mode)} ${hash.digest('hex')}`;
  }

  /** A file's bytes, or a link's target. */
  content(path: string, stats: Stats): Buffer {
    const file = toFsPath(this.top, path);
    return stats.isSymbolicLink() ? readlinkSync(file, 'buffer') : readFileSync(file);
  }

  private stat(path: string): Stats | undefined {
    if (!this.isFolder(posix.dirname(path))) return undefined;
    return lstatSync(toFsPath(this.top, path), { throwIfNoEntry: false });
  }
}

/** Whether this process's stdout or stderr is written to the file, as with `nohup` or `> run.log`. */
export function isOwnOutput(path: Buffer | string): boolean {
  try {
    return [1, 2].some((fd) => {
      const output = fstatSync(fd, { bigint: true });
      const file = output.isFile() && lstatSync(path, { bigint: true });
      return file && file.ino === output.ino && file.dev === output.dev;
    });
  } catch {
    return false;
  }
}
