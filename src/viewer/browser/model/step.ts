import type { Item } from './Bar';
import type { Rows } from './Rows';

/** The item that a key leads to from another, if it is a key that moves. */
export function step(rows: Rows, from: Item, key: string, page: number): Item | undefined {
  const track = rows.timeline.trackOf(from);
  const row = rows.tracks.indexOf(track);
  const down = new Map([
    ['ArrowUp', -1],
    ['ArrowDown', 1],
    ['PageUp', -page],
    ['PageDown', page],
    ['Home', -Infinity],
    ['End', Infinity],
  ]).get(key);
  const right = key === 'ArrowRight' ? 1 : key === 'ArrowLeft' ? -1 : undefined;

  if (right && row >= 0) {
    const items = rows.itemsOf(track);
    return nearest(items, items.indexOf(from) + right);
  }
  const next = (down ?? right) && nearest(rows.tracks, row + (down ?? 0));
  return next ? (next === next.lane.track ? next.lane : next.bars[0]) : undefined;
}

function nearest<T>(list: readonly T[], index: number): T | undefined {
  return list[Math.max(0, Math.min(index, list.length - 1))];
}
