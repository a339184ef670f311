/** What is known of a run beyond its events. */
export interface Standing {
  kind: 'standing';
  /** The process that writes the recording lives. */
  alive: boolean;
  /** Why the recording cannot be read any further. */
  problem?: string;
}

/** What a page is told, whether by the server or by the file that it is. Each is one line of JSON. */
export type Message =
  /** Forget all: what follows is a run from its start. */
  | { kind: 'reset' }
  /** Lines of the recording. */
  | { kind: 'events'; events: unknown[] }
  /** All that the recording holds for now has been sent. */
  | Standing;
