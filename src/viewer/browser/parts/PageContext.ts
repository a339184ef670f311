import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { Item } from '../model/Bar';
import type { Timeline } from '../model/Timeline';

/** The state that all components share. */
interface PageState {
  timeline: Timeline;
  /** The current time while the run is alive, and otherwise the time of its last event. */
  now: number;
  isRunning: boolean;
  /** The run is live, and commands can reach it. */
  takesCommands: boolean;
  selected: Item;
  /** Shows an item's details. On a narrow screen they rise over the lanes, unless the keys are only passing by. */
  select: (item: Item, isPassingBy?: boolean) => void;
  /** Selects an item, and clears the filter if that hides it. */
  reveal: (item: Item) => void;
}

export const PageContext = createContext(undefined as unknown as PageState);

export const usePage = (): PageState => useContext(PageContext);

const ids = new WeakMap<Item, string>();
let count = 0;

/** The id of an item's element, which stays the same as rows come and go. */
export function elementId(item: Item): string {
  const id = ids.get(item) ?? `item-${count++}`;
  ids.set(item, id);
  return id;
}
