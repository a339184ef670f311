import { printable } from '../sinks/printable';

/** Prints what a command has found: as JSON, or as the lines that `format` makes of it. */
export function printResult<T>(result: T, format: (result: T) => string[], isJson = false): void {
  const text = isJson ? JSON.stringify(result, null, 2) : printable(format(result).join('\n'));
  process.stdout.write(`${text}\n`);
}
