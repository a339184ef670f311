import { useState } from 'preact/hooks';
import { Bar, endTime, type Item, startTime } from '../model/Bar';
import { periodLength, type Period, shiftPeriod, clampPeriod, zoomPeriod } from '../model/Period';

export interface Zoom {
  whole: Period;
  shown: Period;
  isZoomed: boolean;
  change: (update: (shown: Period) => Period) => void;
  in: () => void;
  out: () => void;
  fit: () => void;
  onto: (bar: Bar) => void;
  /** Pans to an item, if it is out of view. */
  include: (item: Item) => void;
}

/** The part of the run that is in view. Until the user zooms, that is the whole run, even as it grows. */
export function useZoom(start: number, now: number, selected: Item): Zoom {
  const whole = padPeriod({ from: start, to: Math.max(now, start + 10) }, 0.02);
  const [period, setPeriod] = useState<Period | undefined>(undefined);
  const change: Zoom['change'] = (update) => setPeriod((shown) => clampPeriod(whole, update(shown ?? whole)));
  const toPeriod = (item: Item): Period => ({
    from: startTime(item),
    to: item instanceof Bar ? endTime(item, now) : startTime(item),
  });
  const zoomBy = (factor: number) => (): void =>
    change((shown) => {
      const { from, to } = toPeriod(selected);
      const [left, right] = [Math.max(from, shown.from), Math.min(to, shown.to)];
      return zoomPeriod(shown, factor, left <= right ? (left + right) / 2 : (shown.from + shown.to) / 2);
    });

  return {
    whole,
    shown: period ?? whole,
    isZoomed: period !== undefined,
    change,
    in: zoomBy(2),
    out: zoomBy(1 / 2),
    fit: () => setPeriod(undefined),
    onto: (bar) => bar.start !== undefined && change(() => padPeriod(toPeriod(bar), 0.08)),
    include(item) {
      const { from, to } = toPeriod(item);
      if (!period || from === Infinity || (to >= period.from && from <= period.to)) return;
      change((shown) => shiftPeriod(shown, from - shown.from - periodLength(shown) / 4));
    },
  };
}

function padPeriod(period: Period, share: number): Period {
  const margin = Math.max(periodLength(period) * share, 1);
  return { from: period.from - margin, to: period.to + margin };
}
