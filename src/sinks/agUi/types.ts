// `@ag-ui/core` is an optional peer. tsc keeps the directive in its declarations only in this form, on one line.
// eslint-disable-next-line @typescript-eslint/ban-ts-comment
/** @ts-ignore The protocol's own type where it is installed, and `any` where it is not. */
export type AgUiEvent = import('@ag-ui/core').AGUIEvent;

export interface AgUiOptions {
  /** Default: the `metadata.runId` of the first event. */
  threadId?: string;
  /** The id of the protocol's first run. Later ones add `-2`, `-3` and so on. Default: as for `threadId`. */
  runId?: string;
  /** Where the client left off: the `metadata.seq` of the last `RUN_FINISHED` that it got. Give the events from the start. */
  after?: number;
  /** As the run's own option. With `'park'`, the interrupt comes only when the run parks. Default `'wait'`. */
  unanswered?: 'wait' | 'park';
}
