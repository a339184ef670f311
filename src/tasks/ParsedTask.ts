/** One task of a task file. */
export interface ParsedTask {
  /** As written, such as `T001` or `2.10`. Ids may repeat. A task without one gets one such as `t-3fa9`. */
  id: string;
  /** Its text on one line, wrapped lines included, less the id and `[P]`. */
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
  /** Its parent's index in the file's list of tasks. A parent always comes before its children. */
  parent?: number;
  /** Set when the file has no ids, so that `id` was made from the description. */
  generatedId?: true;
  /** What its box holds when it is open but not blank, such as `-`. */
  mark?: string;
}
