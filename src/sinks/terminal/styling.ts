import { stripVTControlCharacters } from 'node:util';
import stringWidth from 'string-width';
const CODES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 };

type Colour = keyof typeof CODES;

const MARKS: Record<string, Colour> = { '●': 'green', '✓': 'green', '✗': 'red', '!': 'yellow' };

/** Colours text, unless `NO_COLOR` is set. */
export function paint(colour: Colour, text: string): string {
  return text === '' || process.env.NO_COLOR ? text : `\x1b[${CODES[colour]}m${text}\x1b[0m`;
}

/** Colours a line of the console according to its leading symbol. */
export function paintLine(line: string): string {
  if (/^\s*═/.test(line)) return line.replace(/═+/, (rule) => paint('dim', rule));
  if (/^ {2}(▶|Summary:)/.test(line)) return paint('bold', line);
  return line.replace(
    /^( +(?:\[[^\]]*\] )?)([●✓✗!])(?= )/,
    (_, before: string, mark: string) => before + paint(MARKS[mark] as Colour, mark),
  );
}

const graphemes = new Intl.Segmenter();

/** Cuts text to a number of columns. A CJK character or an emoji takes two. */
export function truncate(text: string, width: number): string {
  if (stringWidth(text) <= width) return text;
  let [kept, used] = ['', 1];
  for (const { segment } of graphemes.segment(text)) {
    if ((used += stringWidth(segment)) > width) break;
    kept += segment;
  }
  return width > 0 ? `${kept}…` : '';
}

/** How many rows a line takes once a terminal has wrapped it. */
export function countRows(line: string, columns: number): number {
  if (stringWidth(line) <= columns) return 1;
  let [rows, used] = [1, 0];
  for (const { segment } of graphemes.segment(stripVTControlCharacters(line))) {
    const width = stringWidth(segment);
    if ((used += width) > columns) [rows, used] = [rows + 1, width];
  }
  return rows;
}
