import { InvalidArgumentError } from 'commander';

/** Reads a whole number of at least `least`. */
export function count(least: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least) return Number(text);
    throw new InvalidArgumentError(`Give a whole number, ${least} or more.`);
  };
}

/** Reads `A,B`, adding to an earlier use of the flag. A comma in brackets, as in `Bash(a,b)`, stays. */
export function list(text: string, earlier: string[] = []): string[] {
  const items = (text.match(/(?:\([^)]*\)|[^,])+/g) ?? []).map((item) => item.trim()).filter(Boolean);
  if (items.length === 0) throw new InvalidArgumentError('Give one or more names, with commas between them.');
  return [...earlier, ...items];
}
