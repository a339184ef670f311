import { splitPatch } from '../../../git/splitPatch';

export interface PatchLine {
  kind: 'added' | 'removed' | 'same' | 'note';
  text: string;
  /** The line's number in the new file or, if it was removed, in the old file. */
  number?: number;
}

export interface PatchFile {
  path: string;
  lines: PatchLine[];
}

const NOTES = /^(new file|deleted file|rename from|old mode|new mode|Binary files|GIT binary patch)/;

/** The files of a patch, as numbered lines to show. Binary data is left out. */
export function parseDiff(patch: string): PatchFile[] {
  const files = splitPatch(patch);
  // A custom runner may report a diff that is not in git's format.
  return (files.length > 0 ? files : [{ name: 'Changes', text: patch }]).map(({ name, text }) => ({
    path: name,
    lines: numberLines(text),
  }));
}

function numberLines(filePatch: string): PatchLine[] {
  const lines: PatchLine[] = [];
  let at: { before: number; after: number } | undefined;
  for (const line of filePatch.replace(/\n$/, '').split(/\r?\n/)) {
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    const text = line.slice(1);
    if (hunk) at = { before: Number(hunk[1]), after: Number(hunk[2]) };
    if (hunk || line.startsWith('\\') || (!at && NOTES.test(line))) lines.push({ kind: 'note', text: line });
    else if (!at) continue;
    else if (line.startsWith('+')) lines.push({ kind: 'added', text, number: at.after++ });
    else if (line.startsWith('-')) lines.push({ kind: 'removed', text, number: at.before++ });
    else {
      at.before++;
      lines.push({ kind: 'same', text, number: at.after++ });
    }
  }
  return lines;
}
