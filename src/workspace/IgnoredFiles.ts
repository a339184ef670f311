import { type Dirent, opendirSync } from 'node:fs';
import { locate } from './gitPaths';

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
  private withheld = new Set<string>();

  constructor(private readonly top: string) {}

  /** All that is withheld, for a resumed run to start from. */
  get paths(): string[] {
    return [...this.withheld];
  }

  withhold(paths: readonly string[]): void {
    for (const path of paths) this.withheld.add(path);
  }

  withholds(path: string): boolean {
    return this.entryFor(path) !== undefined;
  }

  /** Takes in what git reports at a snapshot. */
  see(ignored: readonly string[], untracked: readonly string[]): void {
    this.ignored = ignored;
    this.exposed = [...new Set(untracked.flatMap((path) => this.entryFor(path) ?? []))];
  }

  /** From here on, withholds the files that git ignored at the last snapshot. */
  protect(): void {
    const listed = this.ignored.flatMap((path) =>
      path.endsWith('/') && !this.withheld.has(path) ? (filesIn(this.top, path) ?? path) : path,
    );
    this.withheld = new Set([...listed, ...this.exposed]);
  }

  private entryFor(path: string): string | undefined {
    for (let end = path.indexOf('/') + 1; end > 0; end = path.indexOf('/', end) + 1)
      if (this.withheld.has(path.slice(0, end))) return path.slice(0, end);
    return this.withheld.has(path) ? path : undefined;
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
