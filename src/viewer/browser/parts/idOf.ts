import type { Item } from '../model/Bar';

const ids = new WeakMap<Item, string>();
let count = 0;

/** The id of an item's element, which stays the same as rows come and go. */
export function idOf(item: Item): string {
  const id = ids.get(item) ?? `item-${count++}`;
  ids.set(item, id);
  return id;
}
