import { HarnessError, toError } from '../events/HarnessError';
import { classifyId } from './leadingId';
import { matchTasks } from './matchTasks';
import { outline } from './outline';
import type { ParsedTask } from './ParsedTask';
import { buildTaskList, type TaskList } from './parseTasks';
import { assertReplaceable, replaceFile } from './replaceFile';
import { scanLines } from './scanLines';
import { decode, readTaskFile, withMarks } from './TaskFile';

/** `undefined` stands for no box, or for one to leave alone. */
export type BoxStatus = ParsedTask['status'] | undefined;

/** The file as it is now. */
interface PresentList {
  list: TaskList;
  /** For each task as first read, the same task in `list`, unless it is gone. */
  matches: (ParsedTask | undefined)[];
}

/** Where the tasks are in one version of the file's text. */
interface Located extends PresentList {
  text: string;
  /** The mark that the file's ticked boxes have: x or X. */
  tickMark: string;
}

/** Reads and sets the boxes of `tasks`, as first read from `path`, wherever later edits have moved them. */
export class Checkboxes {
  /** A run reads the file several times for each task, and it has seldom changed. */
  private cache?: Located;

  constructor(
    private readonly path: string,
    private readonly tasks: readonly ParsedTask[],
  ) {}

  read(): BoxStatus[] {
    return this.readList().matches.map((task) => task?.status);
  }

  /** `list` stays the same object until someone else edits the file. */
  readList(): PresentList {
    return this.update(() => undefined, `read the boxes in ${this.path}`);
  }

  tick(index: number): void {
    const action = `tick ${this.tasks[index]?.id ?? `task ${index}`} in ${this.path}`;
    if (this.update((at) => (at === index ? 'complete' : undefined), action).matches[index]) return;
    const message = `Could not ${action}: it is gone, or can no longer be told from another task. Tick it by hand if it is still there, and resume.`;
    throw new HarnessError('TICK_FAILED', message);
  }

  /** Sets all the boxes in one write, and returns the tasks that changed. */
  restore(wanted: (index: number) => BoxStatus): ParsedTask[] {
    return this.update(wanted, `restore the boxes in ${this.path}`).changed;
  }

  private update(wanted: (index: number) => BoxStatus, action: string): Located & { changed: ParsedTask[] } {
    try {
      const file = readTaskFile(this.path);
      const located = this.cache?.text === file.text ? this.cache : this.locate(file.text);
      // If the write fails, the statuses that are set below must not stay in the cache.
      this.cache = undefined;

      const marks = new Map<number, string>();
      const changed = this.tasks.filter((task, index) => {
        const [present, status] = [located.matches[index], wanted(index)];
        if (!present || !status || present.status === status) return false;
        const tickMark = task.status === 'complete' ? located.tickMark : 'x';
        marks.set(present.line, status === 'complete' ? tickMark : (task.mark ?? ' '));
        present.status = status;
        return true;
      });
      if (changed.length > 0) {
        const bytes = withMarks(file, marks);
        replaceFile(this.path, bytes);
        located.text = decode(bytes, file.encoding);
      }
      this.cache = located;
      return { ...located, changed };
    } catch (cause) {
      const remedy =
        cause instanceof HarnessError ? '' : '. Check that the file and its folder can be written.';
      const message = `Could not ${action}: ${toError(cause).message}${remedy}`;
      throw new HarnessError('TICK_FAILED', message, { cause });
    }
  }

  private locate(text: string): Located {
    const lines = scanLines(text, this.path);
    const entries = outline(lines);
    // The kinds of id stay as first read, so that an added line cannot change what counts as a task.
    const kinds = new Set(this.tasks.flatMap((task) => (task.generatedId ? [] : [classifyId(task.id)])));
    const tickMark = entries.find((entry) => /x/i.test(entry.box?.mark ?? ''))?.box?.mark ?? 'x';
    const list = buildTaskList(lines, entries, kinds);
    return { text, list, matches: matchTasks(this.tasks, list.tasks), tickMark };
  }
}

/** Refuses a file whose boxes could not be ticked, before any call is paid for. */
export function assertTickable(path: string): void {
  try {
    assertReplaceable(path);
  } catch (cause) {
    const message = `The boxes in ${path} cannot be ticked: ${toError(cause).message}. Make the file and its folder writable.`;
    throw new HarnessError('INVALID_USAGE', message, { cause });
  }
}
