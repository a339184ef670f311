import { type Dirent, lstatSync, opendirSync } from 'node:fs';
import { parentFolders, toFsPath } from './gitPaths';

/** An ignored folder with more entries than this, such as `node_modules`, is not listed, and is withheld whole. */
const MAX_LISTED = 1000;

/**
 * Withholds ignored files from snapshots even after the ignore rules change, since they can hold secrets. Paths are in
 * latin1, and those of folders end in a slash.
 */
export class IgnoredFiles {
  /** What git ignored at the last snapshot. */
  current: readonly string[] = [];
  /** What was withheld from the last snapshot, though git no longer ignores it. */
  exposed: readonly string[] = [];
  /** Ignored files that snapshots hold anyway. Git does not report them, and commits must still leave them out. */
  readonly followed = new Set<string>();
  /** The paths that stay out of snapshots. */
  withheld = new Set<string>();
  /** The protected paths, by the identity that a file or folder keeps when it is moved. */
  private readonly identities = new Map<string, string>();
  /** As `withheld` and `identities`, for the paths that `protect` must not forget. */
  private readonly pinned = { paths: new Set<string>(), identities: new Map<string, string>() };

  constructor(private readonly top: string) {}

  withhold(paths: readonly string[]): void {
    for (const path of paths) this.withheld.add(path);
  }

  /** Withholds a file even if it is moved. */
  protectFile(path: string): void {
    const identity = this.readIdentity(path);
    if (identity) this.identities.set(identity, path);
  }

  /** Withholds these files and folders from all later snapshots, even if they are moved. */
  pin(paths: readonly string[]): void {
    for (const path of paths) {
      this.pinned.paths.add(path);
      const identity = this.readIdentity(path);
      if (identity) this.pinned.identities.set(identity, path);
    }
  }

  withholds(path: string): boolean {
    return this.findWithheld(path) !== undefined;
  }

  /** Call with what `git status` reports at each snapshot. */
  update(ignored: readonly string[], untracked: readonly string[]): void {
    this.current = ignored;
    // A rule such as `app/.env` stops matching once `app` is renamed.
    if (this.identities.size + this.pinned.identities.size > 0) {
      const places = new Set(untracked.flatMap((path) => [...parentFolders(path), path]));
      this.withhold([...places].filter((path) => !this.withholds(path) && this.isMoved(path)));
    }
    this.exposed = [...new Set(untracked.flatMap((path) => this.findWithheld(path) ?? []))];
  }

  /** From here on, withholds the files that git ignored at the last snapshot. */
  protect(): void {
    const listed = this.current.flatMap((path) =>
      path.endsWith('/') && !this.withheld.has(path) ? (listFolder(this.top, path) ?? path) : path,
    );
    this.withheld = new Set([...listed, ...this.exposed, ...this.followed]);
    this.identities.clear();
    for (const path of [...this.current, ...this.exposed]) this.protectFile(path);
  }

  private isMoved(path: string): boolean {
    const identity = this.readIdentity(path);
    return (this.identities.get(identity) ?? this.pinned.identities.get(identity) ?? path) !== path;
  }

  /** Empty for a missing file, and where the file system keeps no birth time, since inode numbers are reused. */
  private readIdentity(path: string): string {
    try {
      const { ino, birthtimeNs } = lstatSync(toFsPath(this.top, path), { bigint: true });
      return birthtimeNs ? `${ino} ${birthtimeNs}` : '';
    } catch {
      return '';
    }
  }

  private findWithheld(path: string): string | undefined {
    return [...parentFolders(path), path].find((one) => this.withheld.has(one) || this.pinned.paths.has(one));
  }
}

/** Undefined for a folder that is too large, or cannot be read. */
function listFolder(top: string, folder: string): string[] | undefined {
  const files: string[] = [];
  const folders = [folder];
  try {
    for (const parent of folders) {
      const dir = opendirSync(toFsPath(top, parent), { encoding: 'latin1' });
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
