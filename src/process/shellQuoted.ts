/** Text that a shell takes as one word. */
export function shellQuoted(text: string): string {
  if (text.includes('\0')) throw new Error('a name holds a NUL character');
  return `'${text.replaceAll("'", `'\\''`)}'`;
}

/** One word for a shell, in quotes only if it needs them. */
export function forShell(text: string): string {
  return isPlainWord(text) ? text : shellQuoted(text);
}

/** Whether a shell takes the text as it is, and no program takes it for a flag. */
export function isPlainWord(text: string): boolean {
  return /^[\w./][\w./+@-]*$/.test(text);
}
