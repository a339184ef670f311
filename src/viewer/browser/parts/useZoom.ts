import { useState } from 'preact/hooks';
import { Bar, endOf, type Item, startOf } from '../model/Bar';
import { lengthOf, type Period, shifted, within, zoomed } from '../model/Period';

export interface Zoom {
  whole: Period;
  shown: Period;
  isZoomed: boolean;
  change: (how: (shown: Period) => Period) => void;
  in: () => void;
  out: () => void;
  fit: () => void;
  onto: (bar: Bar) => void;
  /** Pans, if an item is out of view. */
  include: (item: Item) => void;
}

/** The part of a run that is in view. Until it is zoomed, that is all of it, however it grows. */
export function useZoom(start: number, now: number, chosen: Item): Zoom {
  const whole = padded({ from: start, to: Math.max(now, start + 10) }, 0.02);
  const [period, setPeriod] = useState<Period | undefined>(undefined);
  const change: Zoom['change'] = (how) => setPeriod((shown) => within(whole, how(shown ?? whole)));
  const periodOf = (item: Item): Period => ({
    from: startOf(item),
    to: item instanceof Bar ? endOf(item, now) : startOf(item),
  });
  const by = (factor: number) => (): void =>
    change((shown) => {
      const { from, to } = periodOf(chosen);
      const [left, right] = [Math.max(from, shown.from), Math.min(to, shown.to)];
      return zoomed(shown, factor, left <= right ? (left + right) / 2 : (shown.from + shown.to) / 2);
    });

  return {
    whole,
    shown: period ?? whole,
    isZoomed: period !== undefined,
    change,
    in: by(2),
    out: by(1 / 2),
    fit: () => setPeriod(undefined),
    onto: (bar) => bar.start !== undefined && change(() => padded(periodOf(bar), 0.08)),
    include(item) {
      const { from, to } = periodOf(item);
      if (!period || from === Infinity || (to >= period.from && from <= period.to)) return;
      change((shown) => shifted(shown, from - shown.from - lengthOf(shown) / 4));
    },
  };
}

function padded(period: Period, share: number): Period {
  const margin = Math.max(lengthOf(period) * share, 1);
  return { from: period.from - margin, to: period.to + margin };
}
