import { countWhile } from '../events/countWhile';
import { HarnessError } from '../events/HarnessError';

/** The text of a task file, and what readers make of it. Lines count from 0. */
export class TaskFile {
  private readonly views = new Map<unknown, unknown>();

  /** `name` is for messages. A text that comes from no file has no `path`. */
  constructor(
    readonly text: string,
    readonly name: string,
    readonly path?: string,
  ) {}

  /** The result of `parse`, which runs only once, however many readers look at the file. */
  as<T>(parse: (file: TaskFile) => T): T {
    if (!this.views.has(parse)) this.views.set(parse, parse(this));
    return this.views.get(parse) as T;
  }

  startOf(line: number): number {
    return this.as(findLineStarts)[line] ?? this.text.length;
  }

  lineAt(offset: number): number {
    return countWhile(this.as(findLineStarts), (start) => start <= offset) - 1;
  }

  /** The line as it is written, without its end and the white space before that. */
  textOf(line: number): string {
    return this.text.slice(this.startOf(line), this.startOf(line + 1)).trimEnd();
  }
}

function findLineStarts({ text }: TaskFile): number[] {
  return [0, ...Array.from(text.matchAll(/\r\n?|\n/g), (end) => end.index + end[0].length)];
}

export const EXPECTED_FORM =
  'Write each task as a checkbox item, such as "- [ ] T001 Add the login page", or each as a heading, such as "### Task 1: Add the login page".';

/** The error for a file that would be misread. `index` counts lines from 0. */
export function unsupported(name: string, index: number, cause: string, remedy = EXPECTED_FORM): Error {
  return new HarnessError('TASK_FILE_UNSUPPORTED', `${name}, line ${index + 1}: ${cause}. ${remedy}`);
}
