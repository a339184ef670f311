/** One task of a task file. */
export interface ParsedTask {
  /** As written, such as `T001` or `2.10`. Ids may repeat. A task without one is given one. */
  id: string;
  /** The text after the id, on one line. */
  description: string;
  status: 'pending' | 'complete';
  /** The heading above it. */
  phase: string | null;
  /** Marked `[P]`: it may run beside its `[P]` neighbours of the same phase. */
  parallel: boolean;
  /** Marked `[ ]*`. */
  optional: boolean;
  /** From 1. */
  line: number;
  /** What stands under it, as Markdown, less its child tasks. Empty when nothing does. */
  details: string;
  /** Its parent's index in the file's list of tasks. */
  parent?: number;
}
