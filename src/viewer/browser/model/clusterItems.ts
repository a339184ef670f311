/** Items too close together to tell apart, and the one that is drawn for them. */
export interface Cluster<T> {
  item: T;
  count: number;
}

interface Layout<T> {
  /** In pixels. */
  left: (item: T) => number;
  right: (item: T) => number;
  /** The item with the highest rank represents its cluster. */
  rank: (item: T) => number;
  width: number;
  /** How many pixels an item needs to itself. */
  minWidth: number;
}

/** Clusters the items in view, so that the screen's width, not the run's length, limits what is drawn. */
export function clusterItems<T>(items: readonly T[], layout: Layout<T>): Cluster<T>[] {
  const { left, right, rank, width, minWidth } = layout;
  const clusters: Cluster<T>[] = [];
  let last: (Cluster<T> & { x: number; rank: number }) | undefined;
  for (const item of items) {
    const [x, end] = [left(item), right(item)];
    if (end < -minWidth || x > width + minWidth) continue;
    if (end - x >= minWidth) clusters.push({ item, count: 1 });
    else if (last && x - last.x < minWidth) {
      last.count++;
      if (rank(item) > last.rank) Object.assign(last, { item, rank: rank(item) });
    } else {
      last = { item, count: 1, x, rank: rank(item) };
      clusters.push(last);
    }
  }
  return clusters;
}
