/** Cuts a list between each two neighbours that do not belong together. */
export function groupNeighbours<T>(items: readonly T[], belongTogether: (a: T, b: T) => boolean): T[][] {
  const groups: T[][] = [];
  items.forEach((item, at) => {
    if (at > 0 && belongTogether(items[at - 1] as T, item)) groups.at(-1)?.push(item);
    else groups.push([item]);
  });
  return groups;
}
