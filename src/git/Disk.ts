import { createHash } from 'node:crypto';
import { createReadStream, lstatSync, readFileSync, readlinkSync, type Stats } from 'node:fs';
import { posix } from 'node:path';
import { codeOf } from '../events/HarnessError';
import { locate } from './gitPaths';

/** Larger files are hashed as a stream. Smaller ones are read at once, which is several times as fast. */
const STREAMED_BYTES = 2 ** 20;
const GONE = ['ENOENT', 'ENOTDIR', 'EISDIR'];

/** The mode that git gives a link, or a file with these permissions. */
export function modeOf(isLink: boolean, permissions: number): string {
  if (isLink) return '120000';
  return permissions & 0o100 ? '100755' : '100644';
}

/**
 * One look at the files under a folder, with no git. Paths are relative, in latin1. It remembers which
 * folders exist, so make a new one for each look.
 */
export class Disk {
  private readonly folders = new Map([['.', true]]);

  constructor(private readonly top: string) {}

  /** A regular file or a link. What lies beyond a link is absent, as it is for git. */
  file(path: string): Stats | undefined {
    const stats = this.stat(path);
    return stats?.isFile() || stats?.isSymbolicLink() ? stats : undefined;
  }

  /** In bytes. An absent file has none. */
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

  /** Text that changes when the file is written. For an absent file it changes when one comes or goes in its folder. */
  stamp(path: string, stats = this.stat(path)): string {
    if (stats) return `${stats.ino} ${stats.mode} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}`;
    return path === '.' ? '' : `absent from ${this.stamp(posix.dirname(path))}`;
  }

  /** The mode and id that a git tree would give the file, unless it has just gone. */
  async entry(path: string, stats: Stats, idLength: number): Promise<string | undefined> {
    const hash = createHash(idLength === 64 ? 'sha256' : 'sha1').update(`blob ${stats.size}\0`);
    try {
      if (stats.size <= STREAMED_BYTES) hash.update(this.content(path, stats));
      else for await (const chunk of createReadStream(locate(this.top, path))) hash.update(chunk as Buffer);
    } catch (error) {
      if (GONE.includes(codeOf(error) ?? '')) return undefined;
      throw error;
    }
    return `${modeOf(stats.isSymbolicLink(), stats.mode)} ${hash.digest('hex')}`;
  }

  /** A file's bytes, or a link's target. */
  content(path: string, stats: Stats): Buffer {
    return stats.isSymbolicLink()
      ? readlinkSync(locate(this.top, path), 'buffer')
      : readFileSync(locate(this.top, path));
  }

  private stat(path: string): Stats | undefined {
    return this.isFolder(posix.dirname(path))
      ? lstatSync(locate(this.top, path), { throwIfNoEntry: false })
      : undefined;
  }
}
