/** One task of a task file. */
export interface ParsedTask {
  /** As written, such as `T001` or `2.10`. Ids may repeat. A task without one gets one such as `t-3fa9`. */
  id: string;
  /** Its text on one line, wrapped lines included, without the id and `[P]`. */
  description: string;
  status: 'pending' | 'complete';
  /** The heading above it. */
  phase: string | null;
  /** Marked `[P]`: it may run in parallel with its `[P]` neighbours of the same phase. */
  parallel: boolean;
  /** Marked `[ ]*`. */
  optional: boolean;
  /** Its line in the file, from 1. */
  line: number;
  /** The Markdown under it, without its child tasks. May be empty. */
  details: string;
  /** Its parent's index in the file's list of tasks. A parent always comes before its children. */
  parent?: number;
  /** Set when the file has no ids, so that `id` was made from the description. */
  generatedId?: true;
  /** What its box holds when it is open but not blank, such as `-`. */
  mark?: string;
  /** The ids of the tasks that it is said to wait for. A list that an earlier version stored lacks this. */
  dependsOn?: string[];
  /** A task for a person. A list that an earlier version stored lacks this. */
  manual?: boolean;
  /** It is to write tests that must fail for now. A list that an earlier version stored lacks this. */
  testFirst?: boolean;
  /** The index in `TaskList.sections` of the prose under its headings, if there is any. */
  section?: number;
}
