/** Text that a shell takes as one word. */
export function shellQuoted(text: string): string {
  if (text.includes('\0')) throw new Error('a name holds a NUL character');
  return `'${text.replaceAll("'", `'\\''`)}'`;
}
