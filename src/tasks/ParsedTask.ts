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
  /** Marked `[ ]*`, or under a Task Master tag that is not in use. It runs only if it is named. */
  optional: boolean;
  /** Its line in the file, from 1. */
  line: number;
  /** The name of its file, in a list that is a folder. */
  file?: string;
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
  /** It is open, but the list says to leave it out. A list that an earlier version stored lacks this. */
  skipped?: boolean;
  /** @internal The marks of an open task that are not blank, by name, so that a run can put them back. */
  marks?: [name: string, text: string][];
  /** @internal It is the first under its heading, and the heading before has the same text. */
  startsPhase?: true;
  /** The index in `TaskList.sections` of the prose under its headings, if there is any. */
  section?: number;
}

/** What a task file, or a folder of them, holds. */
export interface TaskList {
  /** Such as `checkboxes` or `backlog`. A list that release 0.1.0 stored has none, and is read by that release's rules. */
  format?: string;
  /** Where the list was found, from the folder that was named in its place. */
  path?: string;
  /** In the order of the file, or of the priorities and dependencies of a format that has those. Never empty. */
  tasks: ParsedTask[];
  /** How many checkboxes no tick will change, such as checklists. Fenced and commented ones do not count. */
  leftOut: number;
  /** The open checkboxes that no tick will change. Absent when there are none. */
  openLeftOut?: Pick<ParsedTask, 'line' | 'file'>[];
  /** @internal The file says more about the work than its tasks do, so agents are told its path. */
  isDocument?: true;
  /** The prose before the first section of tasks, cut to 8,000 characters. */
  preamble?: string;
  /** The prose under a task's heading and the headings that enclose it, by `task.section`. Cut likewise. */
  sections?: string[];
  /** What the list says that a run cannot follow, each with its line. Absent when there is nothing. */
  warnings?: string[];
}
