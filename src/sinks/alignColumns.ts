/** The rows as lines with their cells in columns. Figures are aligned on the right, and text on the left. */
export function alignColumns(rows: readonly string[][], isFigure: (column: number) => boolean): string[] {
  const stringWidth = require('string-width') as typeof import('string-width');
  const widths = rows.reduce<number[]>(
    (widest, row) => row.map((cell, at) => Math.max(stringWidth(cell), widest[at] ?? 0)),
    [],
  );
  const pad = (cell: string, at: number): string => {
    const gap = ' '.repeat((widths[at] ?? 0) - stringWidth(cell));
    return isFigure(at) ? gap + cell : cell + gap;
  };
  return rows.map((row) => row.map(pad).join('  ').trimEnd());
}
