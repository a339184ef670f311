import type { CodingSettings, TasksDone } from '../board/CodingInput';

/** A plan that waits for approval. Edits to the files in `folder` count. */
export interface Proposal {
  /** Relative to the run's directory. */
  folder: string;
  plan: string;
  tasks: string;
  /** Aborts with the run. */
  signal: AbortSignal;
}

export interface RequestInput extends CodingSettings {
  /** In plain words. */
  request: string;
  /** By default `classifyIntent` decides, and an ambiguous request is refused. */
  intent?: 'write' | 'read';
  /** No code changes unless this is `true`, or gives `true`. */
  approve?: boolean | ((proposal: Proposal) => boolean | Promise<boolean>);
}

export type RequestResult =
  | { intent: 'read'; answer: string }
  /** It is not `verified` while any task is left. */
  | ({ intent: 'write'; folder: string; verified: boolean } & TasksDone);
