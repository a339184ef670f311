/** What the events cannot say about a run. Sent only once the page has all events so far. */
export interface RunStatus {
  kind: 'standing';
  /** Whether the process that writes the recording is alive. */
  alive: boolean;
  /** Why the recording cannot be read any further. */
  problem?: string;
  /** Whether the run takes commands. Never set in a saved page. */
  isListening?: boolean;
  /** The id of the latest run in the same folder, if that is a later one. */
  newerRun?: string;
}

/** One line of JSON for the page, sent by the server or embedded in a saved file. */
export type Message =
  /** Discard everything: a run follows from its start. */
  | { kind: 'reset' }
  /** Lines of the recording. */
  | { kind: 'events'; events: unknown[] }
  | RunStatus;
