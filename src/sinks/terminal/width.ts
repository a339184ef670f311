// Text by the columns that it takes, where a CJK character or an emoji takes two.
import { stripVTControlCharacters } from 'node:util';
import stringWidth from 'string-width';

const graphemes = new Intl.Segmenter();

/** Cuts text to a width. */
export function fit(text: string, width: number): string {
  if (stringWidth(text) <= width) return text;
  let [kept, used] = ['', 1];
  for (const { segment } of graphemes.segment(text)) {
    if ((used += stringWidth(segment)) > width) break;
    kept += segment;
  }
  return width > 0 ? `${kept}…` : '';
}

/** How many rows a line takes once a terminal has wrapped it. */
export function rowsOf(line: string, columns: number): number {
  if (stringWidth(line) <= columns) return 1;
  let [rows, used] = [1, 0];
  for (const { segment } of graphemes.segment(stripVTControlCharacters(line))) {
    const width = stringWidth(segment);
    if ((used += width) > columns) [rows, used] = [rows + 1, width];
  }
  return rows;
}
