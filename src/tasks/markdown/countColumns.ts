/** The width of a line's indentation, with a tab stop every four columns. */
export function countColumns(margin: string): number {
  let width = 0;
  for (const character of margin) width += character === '\t' ? 4 - (width % 4) : 1;
  return width;
}
