/** One item that is drawn, for itself and those too close to it to tell apart. */
export interface Drawn<T> {
  item: T;
  count: number;
}

export interface Thinning<T> {
  /** In pixels. */
  left: (item: T) => number;
  right: (item: T) => number;
  /** Of a crowd, the highest is drawn. */
  rank: (item: T) => number;
  width: number;
  /** How many pixels an item needs to itself. */
  room: number;
}

/** The items in view, with each crowd as one. What is drawn is thus bounded by the screen, not the run. */
export function thinned<T>(items: readonly T[], { left, right, rank, width, room }: Thinning<T>): Drawn<T>[] {
  const drawn: Drawn<T>[] = [];
  let crowd: (Drawn<T> & { x: number; rank: number }) | undefined;
  for (const item of items) {
    const [x, end] = [left(item), right(item)];
    if (end < -room || x > width + room) continue;
    if (end - x >= room) drawn.push({ item, count: 1 });
    else if (crowd && x - crowd.x < room) {
      crowd.count++;
      if (rank(item) > crowd.rank) Object.assign(crowd, { item, rank: rank(item) });
    } else {
      crowd = { item, count: 1, x, rank: rank(item) };
      drawn.push(crowd);
    }
  }
  return drawn;
}
