// eslint-disable-next-line no-control-regex
const ESCAPE_CODES = /\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\))/g;

/** Any value as text to read, less the colour codes that checks print. */
export function textOf(value: unknown): string {
  return typeof value === 'string' ? value.replace(ESCAPE_CODES, '') : (JSON.stringify(value, null, 2) ?? '');
}

/** Its start, on one line. */
export function gistOf(value: unknown, length = 200): string {
  const text = textOf(typeof value === 'string' ? value.slice(0, length * 8) : value);
  const line = text.replace(/\s+/g, ' ').trim();
  return line.length > length ? `${line.slice(0, length - 1)}…` : line;
}
