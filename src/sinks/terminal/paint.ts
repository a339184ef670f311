const CODES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 };

type Colour = keyof typeof CODES;

const MARKS: Record<string, Colour> = { '●': 'green', '✓': 'green', '✗': 'red', '!': 'yellow' };

/** Honours `NO_COLOR`. */
export function paint(colour: Colour, text: string): string {
  return text === '' || process.env.NO_COLOR ? text : `\x1b[${CODES[colour]}m${text}\x1b[0m`;
}

/** Colours a line of the console by the mark that it begins with. */
export function tint(line: string): string {
  if (/^\s*═/.test(line)) return line.replace(/═+/, (rule) => paint('dim', rule));
  if (/^ {2}(▶|Summary:)/.test(line)) return paint('bold', line);
  return line.replace(
    /^( +(?:\[[^\]]*\] )?)([●✓✗!])(?= )/,
    (_, before: string, mark: string) => before + paint(MARKS[mark] as Colour, mark),
  );
}
