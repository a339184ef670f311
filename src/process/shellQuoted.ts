/** Quotes text as one word for a shell. */
export function shellQuoted(text: string): string {
  if (text.includes('\0')) throw new Error('a name holds a NUL character');
  return `'${text.replaceAll("'", `'\\''`)}'`;
}

/** The same, but only if the text needs quotes. */
export function forShell(text: string): string {
  return isPlainWord(text) ? text : shellQuoted(text);
}

/** Whether a shell takes the text as it is, and no program takes it for a flag. */
export function isPlainWord(text: string): boolean {
  return /^[\w./][\w./+@-]*$/.test(text);
}
