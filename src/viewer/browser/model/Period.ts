/** A stretch of time, in milliseconds. */
export interface Period {
  from: number;
  to: number;
}

const SHORTEST = 10;
const SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21_600, 43_200, 86_400];
const STEPS = [1, 2, 5, 10, 20, 50, 100, 200, 500, ...SECONDS.map((seconds) => seconds * 1000)];

export const lengthOf = ({ from, to }: Period): number => to - from;

/** Moves a period into the whole. Gives nothing once it would show all of it. */
export function within(whole: Period, period: Period): Period | undefined {
  const length = Math.max(lengthOf(period), SHORTEST);
  if (length >= lengthOf(whole) * 0.999) return undefined;
  const from = Math.min(Math.max(period.from, whole.from), whole.to - length);
  return { from, to: from + length };
}

/** Magnifies a period, keeping the moment `around` in its place. */
export function zoomed(period: Period, factor: number, around: number): Period {
  const scale = Math.max(1 / factor, SHORTEST / lengthOf(period));
  return { from: around - (around - period.from) * scale, to: around + (period.to - around) * scale };
}

export function shifted({ from, to }: Period, by: number): Period {
  return { from: from + by, to: to + by };
}

/** At most about `count` round times in a period, counted from `origin`. */
export function ticksOf(period: Period, origin: number, count: number): { time: number; label: string }[] {
  const least = lengthOf(period) / Math.max(count, 1);
  const step = STEPS.find((one) => one >= least) ?? Math.ceil(least / 86_400_000) * 86_400_000;
  const first = Math.max(0, Math.ceil((period.from - origin) / step));
  const length = Math.floor((period.to - origin) / step) - first + 1;
  return Array.from({ length }, (_, index) => (first + index) * step).map((offset) => ({
    time: origin + offset,
    label: offsetText(offset),
  }));
}

/** `0s`, `1.25s`, `2m`, `1h 5m 30s`. */
export function offsetText(ms: number): string {
  const [hours, minutes] = [Math.floor(ms / 3_600_000), Math.floor(ms / 60_000) % 60];
  const seconds = Math.round(ms % 60_000) / 1000;
  const parts = [hours && `${hours}h`, minutes && `${minutes}m`, seconds && `${seconds}s`];
  return parts.filter(Boolean).join(' ') || '0s';
}
