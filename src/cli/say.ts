import { printable } from '../sinks/printable';

/** Tells the user something on stderr. No escape code in it reaches the terminal. */
export function say(...lines: string[]): void {
  process.stderr.write(lines.map((line) => `${printable(line)}\n`).join(''));
}
