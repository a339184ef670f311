export interface PatchLine {
  kind: 'added' | 'removed' | 'same' | 'note';
  text: string;
  /** In the new file, or for a removed line in the old. */
  number?: number;
}

export interface PatchFile {
  path: string;
  lines: PatchLine[];
}

const NOTES = /^(new file|deleted file|rename from|old mode|new mode|Binary files|GIT binary patch)/;

/** The files of a git patch, as lines to show. Binary data is left out. */
export function parsePatch(patch: string): PatchFile[] {
  const files: PatchFile[] = [];
  let at: { before: number; after: number } | undefined;
  for (const line of patch.replace(/\n$/, '').split(/\r?\n/)) {
    if (line.startsWith('diff --git ')) {
      files.push({ path: pathOf(line), lines: [] });
      at = undefined;
      continue;
    }
    if (files.length === 0) files.push({ path: 'Changes', lines: [] });
    const { lines } = files.at(-1) as PatchFile;
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    const text = line.slice(1);
    if (hunk) at = { before: Number(hunk[1]), after: Number(hunk[2]) };
    if (hunk || line.startsWith('\\')) lines.push({ kind: 'note', text: line });
    else if (!at) lines.push(...(NOTES.test(line) ? [{ kind: 'note', text: line } as const] : []));
    else if (line.startsWith('+')) lines.push({ kind: 'added', text, number: at.after++ });
    else if (line.startsWith('-')) lines.push({ kind: 'removed', text, number: at.before++ });
    else {
      at.before++;
      lines.push({ kind: 'same', text, number: at.after++ });
    }
  }
  return files;
}

function pathOf(header: string): string {
  const quoted = / "b\/(.*)"$/.exec(header)?.[1];
  if (quoted === undefined)
    return /^diff --git a\/(.*) b\/\1$/.exec(header)?.[1] ?? header.replace(/.* b\//, '');
  // Git writes each byte of a letter beyond ASCII in octal.
  return quoted.replace(/(?:\\[0-7]{3})+|\\(["\\])/g, (codes, plain?: string) => {
    const bytes = codes.split('\\').slice(1);
    return plain ?? new TextDecoder().decode(Uint8Array.from(bytes, (octal) => parseInt(octal, 8)));
  });
}
