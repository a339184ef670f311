/** A time range, in milliseconds. */
export interface Period {
  from: number;
  to: number;
}

const MIN_LENGTH = 10;
const SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21_600, 43_200, 86_400];
const STEPS = [1, 2, 5, 10, 20, 50, 100, 200, 500, ...SECONDS.map((seconds) => seconds * 1000)];

export const periodLength = ({ from, to }: Period): number => to - from;

/** Moves a period inside `whole`. Gives `undefined` if it would cover all of `whole`. */
export function clampPeriod(whole: Period, period: Period): Period | undefined {
  const length = Math.max(periodLength(period), MIN_LENGTH);
  if (length >= periodLength(whole) * 0.999) return undefined;
  const from = Math.min(Math.max(period.from, whole.from), whole.to - length);
  return { from, to: from + length };
}

/** Magnifies a period, keeping the moment `around` in its place. */
export function zoomPeriod(period: Period, factor: number, around: number): Period {
  const scale = Math.max(1 / factor, MIN_LENGTH / periodLength(period));
  return { from: around - (around - period.from) * scale, to: around + (period.to - around) * scale };
}

export function shiftPeriod({ from, to }: Period, by: number): Period {
  return { from: from + by, to: to + by };
}

/** At most about `count` round times in a period, counted from `origin`. */
export function axisTicks(period: Period, origin: number, count: number): { time: number; label: string }[] {
  const least = periodLength(period) / Math.max(count, 1);
  const step = STEPS.find((one) => one >= least) ?? Math.ceil(least / 86_400_000) * 86_400_000;
  const first = Math.max(0, Math.ceil((period.from - origin) / step));
  const length = Math.floor((period.to - origin) / step) - first + 1;
  return Array.from({ length }, (_, index) => (first + index) * step).map((offset) => ({
    time: origin + offset,
    label: formatOffset(offset),
  }));
}

/** `0s`, `1.25s`, `2m`, `1h 5m 30s`. */
export function formatOffset(ms: number): string {
  const [hours, minutes] = [Math.floor(ms / 3_600_000), Math.floor(ms / 60_000) % 60];
  const seconds = Math.round(ms % 60_000) / 1000;
  const parts = [hours && `${hours}h`, minutes && `${minutes}m`, seconds && `${seconds}s`];
  return parts.filter(Boolean).join(' ') || '0s';
}
