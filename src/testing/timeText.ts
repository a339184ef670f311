const UNITS = [
  ['h', 3_600_000],
  ['m', 60_000],
  ['s', 1000],
  ['ms', 1],
] as const;

/** A span of milliseconds for people: `1h 30s 1ms`. */
export function timeText(ms: number): string {
  const parts = UNITS.map(([unit, size], index) => {
    const count = Math.floor((ms % (UNITS[index - 1]?.[1] ?? Infinity)) / size);
    return count > 0 ? `${count}${unit}` : '';
  });
  return parts.filter(Boolean).join(' ') || '0ms';
}
