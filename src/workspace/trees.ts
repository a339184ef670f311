import type { Git } from './git';
import { joinRecords, splitRecords } from './gitPaths';

/** The files of a git tree, by their latin1 paths. An entry is a mode and an object id: `100644 e69de29…`. */
export type Entries = ReadonlyMap<string, string>;

export function isSubmodule(entry: string | undefined): boolean {
  return entry?.startsWith('160000') === true;
}

export async function readTree(git: Git, tree: string): Promise<Entries> {
  const entries = new Map<string, string>();
  for (const record of splitRecords(await git(['ls-tree', '-r', '-z', tree]))) {
    const tab = record.indexOf('\t');
    entries.set(record.slice(tab + 1), record.slice(0, tab).replace(/ \w+ /, ' '));
  }
  return entries;
}

/** Makes a tree with no index, at the cost of a git command for each folder. */
export async function writeTree(git: Git, entries: Entries): Promise<string> {
  const records: string[] = [];
  const folders = new Map<string, Map<string, string>>();
  for (const [path, entry] of entries) {
    const [name = '', ...rest] = path.split('/');
    if (rest.length > 0)
      folders.set(name, (folders.get(name) ?? new Map<string, string>()).set(rest.join('/'), entry));
    else records.push(`${entry.replace(' ', isSubmodule(entry) ? ' commit ' : ' blob ')}\t${name}`);
  }
  for (const [name, inner] of folders) records.push(`040000 tree ${await writeTree(git, inner)}\t${name}`);
  const tree = await git(['mktree', '-z', '--missing'], { input: joinRecords(records) });
  return String(tree).trim();
}
