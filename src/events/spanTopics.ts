/** The topics that open a span below the run: a phase, a task or a call. */
export const OPENINGS: ReadonlySet<string> = new Set(['phase:start', 'task:start', 'agent:session_start']);

/** The topics that end one. */
export const ENDINGS: ReadonlySet<string> = new Set([
  'phase:complete',
  'phase:failed',
  'task:complete',
  'task:failed',
  'agent:session_end',
]);
