// The one parser of git patches. The timeline uses it in the browser, so it imports nothing from Node.
// The parsers on npm (`diff`, `parse-diff`) drop a file's own text with its binary data, which `git apply` needs,
// and cannot hold a name that is not UTF-8.

/** The part of a git patch that changes one file. Paths are in latin1, since a name may be any bytes. */
export interface FilePatch {
  text: string;
  path: string;
  /** `path`, decoded for display. */
  name: string;
  /** Differs from `path` in a rename. */
  oldPath: string;
  deleted: boolean;
  /** The blob ids before and after. A patch that leaves the content alone has none. */
  oldId?: string;
  newId?: string;
  /** Present when the patch sets it: `100644`, `100755` or `120000`. */
  newMode?: string;
}

const ESCAPES: Record<string, string> = { a: '\x07', b: '\b', t: '\t', n: '\n', v: '\v', f: '\f', r: '\r' };

/** Cuts a git patch into its files, in order. */
export function splitPatch(patch: string): FilePatch[] {
  // The m flag would also treat a carriage return inside a line as a line break.
  return patch
    .split(/(?<=\n)(?=diff --git )/)
    .filter((text) => text.startsWith('diff --git '))
    .map(parseFilePatch);
}

/** The parts of `patch` for the files that the patch `other` changes too. */
export function limitToFilesOf(other: string, patch: string): string {
  const paths = new Set(splitPatch(other).map(({ path }) => path));
  return splitPatch(patch)
    .flatMap(({ path, text }) => (paths.has(path) ? text : []))
    .join('');
}

/** The latin1 paths of the files that a patch creates. */
export function createdPaths(patch: string): string[] {
  return splitPatch(patch).flatMap(({ path, oldId = '' }) => (/^0+$/.test(oldId) ? path : []));
}

/** The names of the files that a patch changes, for display. */
export function changedFileNames(patch: string): string[] {
  return [...new Set(splitPatch(patch).map(({ name }) => name))];
}

/** A latin1 path, decoded for display. */
export function decodePath(path: string): string {
  return new TextDecoder().decode(Uint8Array.from(path, (byte) => byte.charCodeAt(0)));
}

function parseFilePatch(text: string): FilePatch {
  const [head = ''] = text.split(/\n(?:--- |@@ |GIT binary patch)/, 1);
  const lines = Array.from(new TextEncoder().encode(head), (byte) => String.fromCharCode(byte))
    .join('')
    .split('\n');
  const field = (name: RegExp): string | undefined =>
    lines.find((line) => name.test(line))?.replace(name, '');

  // Unless the file moves, this line names it twice. Names may hold spaces, so split the line at its middle.
  const names = field(/^diff --git /) ?? '';
  const named = unquote(names.slice((names.length + 1) / 2)).replace(/^[^/]*\//, '');
  const path = unquote(field(/^(rename|copy) to /) ?? '') || named;
  const [oldId, newId] = field(/^index /)?.split(/\.\.| /) ?? [];
  return {
    text,
    path,
    name: decodePath(path),
    oldPath: unquote(field(/^rename from /) ?? '') || path,
    deleted: field(/^deleted file mode /) !== undefined,
    oldId,
    newId,
    newMode: field(/^new (file )?mode /),
  };
}

function unquote(name: string): string {
  if (!name.startsWith('"')) return name;
  return name
    .slice(1, -1)
    .replace(/\\([0-7]{3}|.)/g, (_, code: string) =>
      code.length === 3 ? String.fromCharCode(parseInt(code, 8)) : (ESCAPES[code] ?? code),
    );
}
