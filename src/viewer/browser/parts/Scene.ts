import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { Item } from '../model/Bar';
import type { Timeline } from '../model/Timeline';

/** What every part of the page needs. */
export interface Scene {
  timeline: Timeline;
  /** The present while the run lives, and otherwise its last event. */
  now: number;
  isRunning: boolean;
  chosen: Item;
  /** Shows an item's details. */
  choose: (item: Item) => void;
  /** The same, for an item that may be filtered out or out of view. */
  reveal: (item: Item) => void;
}

export const SceneContext = createContext(undefined as unknown as Scene);

export function useScene(): Scene {
  return useContext(SceneContext);
}
