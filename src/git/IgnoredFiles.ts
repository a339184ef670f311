import { type Dirent, lstatSync, opendirSync } from 'node:fs';
import { foldersOf, locate } from './gitPaths';

/** An ignored folder with more entries than this, such as `node_modules`, is not listed, and is withheld whole. */
const MAX_LISTED = 1000;

/**
 * Keeps the files that git ignored when some work began out of snapshots, whatever that work does to the
 * ignore rules: they can hold secrets. Paths are in latin1, and those of folders end in a slash.
 */
export class IgnoredFiles {
  /** What git ignored at the last snapshot. */
  ignored: readonly string[] = [];
  /** What was withheld from the last snapshot, though git no longer ignores it. */
  exposed: readonly string[] = [];
  /** Files that snapshots hold all the same. Git does not report them, and commits must still leave them out. */
  readonly followed = new Set<string>();
  private withheld = new Set<string>();
  /** What git ignored when it was last protected, by the identities that files and folders keep when they are moved. */
  private identities = new Map<string, string>();

  constructor(private readonly top: string) {}

  /** All that is withheld, for a resumed run to start from. */
  get paths(): string[] {
    return [...this.withheld];
  }

  withhold(paths: readonly string[]): void {
    for (const path of paths) this.withheld.add(path);
  }

  /** Withholds a file from wherever it is moved to. */
  protectFile(path: string): void {
    const identity = this.identityOf(path);
    if (identity) this.identities.set(identity, path);
  }

  withholds(path: string): boolean {
    return this.entryFor(path) !== undefined;
  }

  /** Takes in what git reports at a snapshot. */
  see(ignored: readonly string[], untracked: readonly string[]): void {
    this.ignored = ignored;
    // A rule such as `app/.env` no longer holds once a task has renamed `app`.
    if (this.identities.size > 0) {
      const places = new Set(untracked.flatMap((path) => [...foldersOf(path), path]));
      this.withhold([...places].filter((path) => !this.withholds(path) && this.isMoved(path)));
    }
    this.exposed = [...new Set(untracked.flatMap((path) => this.entryFor(path) ?? []))];
  }

  /** From here on, withholds the files that git ignored at the last snapshot. */
  protect(): void {
    const listed = this.ignored.flatMap((path) =>
      path.endsWith('/') && !this.withheld.has(path) ? (filesIn(this.top, path) ?? path) : path,
    );
    this.withheld = new Set([...listed, ...this.exposed, ...this.followed]);
    this.identities = new Map(
      [...this.ignored, ...this.exposed].map((path) => [this.identityOf(path), path]),
    );
    this.identities.delete('');
  }

  private isMoved(path: string): boolean {
    return (this.identities.get(this.identityOf(path)) ?? path) !== path;
  }

  /** Empty for what has gone, and on a file system that keeps no time of birth, since inode numbers are used again. */
  private identityOf(path: string): string {
    try {
      const { ino, birthtimeNs } = lstatSync(locate(this.top, path), { bigint: true });
      return birthtimeNs ? `${ino} ${birthtimeNs}` : '';
    } catch {
      return '';
    }
  }

  private entryFor(path: string): string | undefined {
    return [...foldersOf(path), path].find((one) => this.withheld.has(one));
  }
}

/** Gives nothing for a folder that is too large, or cannot be read. */
function filesIn(top: string, folder: string): string[] | undefined {
  const [files, folders]: [string[], string[]] = [[], [folder]];
  try {
    for (const parent of folders) {
      const dir = opendirSync(locate(top, parent), { encoding: 'latin1' });
      try {
        for (let entry: Dirent | null; (entry = dir.readSync());) {
          if (files.length + folders.length > MAX_LISTED) return undefined;
          if (!entry.isDirectory()) files.push(parent + entry.name);
          else if (entry.name !== '.git') folders.push(`${parent}${entry.name}/`);
        }
      } finally {
        dir.closeSync();
      }
    }
    return files;
  } catch {
    return undefined;
  }
}
