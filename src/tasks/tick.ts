import { HarnessError, toError } from '../events/HarnessError';
import { buildTasks } from './buildTasks';
import { kindOf } from './leadingId';
import { matchTasks } from './matchTasks';
import { outline } from './outline';
import type { ParsedTask } from './ParsedTask';
import { checkReplaceable, replaceFile } from './replaceFile';
import { scanLines } from './scanLines';
import { decode, readTaskFile, withMarks } from './TaskFile';

type ShouldBe = (index: number) => ParsedTask['status'] | undefined;

/** Where the tasks of a list stand in one text. */
interface Reading {
  text: string;
  matches: (ParsedTask | undefined)[];
  /** The mark that the file's ticked boxes have. */
  usual: string;
}

// A run looks at its file three times a task, and it has seldom changed.
const readings = new WeakMap<readonly ParsedTask[], Reading>();

/** Refuses a file whose boxes could not be ticked, before any work is spent on its tasks. */
export function checkTickable(path: string): void {
  try {
    checkReplaceable(path);
  } catch (cause) {
    const message = `The boxes in ${path} cannot be ticked: ${toError(cause).message}. Make the file and its folder writable.`;
    throw new HarnessError('INVALID_USAGE', message, { cause });
  }
}

/** Ticks `tasks[index]` wherever it now stands in the file. `tasks` is the list as first read. */
export function tick(path: string, tasks: readonly ParsedTask[], index: number): void {
  const task = tasks[index];
  const action = `tick ${task?.id ?? `task ${index}`} in ${path}`;
  const { matches } = setBoxes(path, tasks, (at) => (at === index ? 'complete' : undefined), action);
  if (matches[index]) return;
  throw new HarnessError(
    'TICK_FAILED',
    `Could not ${action}: it is gone, or can no longer be told from another task. Tick it by hand.`,
  );
}

/**
 * Gives each task that is still in the file the status that it should have (`undefined` leaves it), in one
 * write. Returns the members of `tasks` whose boxes it changed.
 */
export function restoreBoxes(path: string, tasks: readonly ParsedTask[], shouldBe: ShouldBe): ParsedTask[] {
  return setBoxes(path, tasks, shouldBe, `restore the boxes in ${path}`).changed;
}

/** How the box of each of `tasks` stands now, if it is still in the file. */
export function boxesOf(path: string, tasks: readonly ParsedTask[]): ReturnType<ShouldBe>[] {
  return setBoxes(path, tasks, () => undefined, `read the boxes in ${path}`).matches.map(
    (task) => task?.status,
  );
}

function setBoxes(
  path: string,
  tasks: readonly ParsedTask[],
  shouldBe: ShouldBe,
  action: string,
): { matches: (ParsedTask | undefined)[]; changed: ParsedTask[] } {
  try {
    const file = readTaskFile(path);
    const known = readings.get(tasks);
    const reading = known?.text === file.text ? known : readingOf(file.text, tasks, path);
    const { matches, usual } = reading;
    readings.delete(tasks);

    const marks = new Map<number, string>();
    const changed = tasks.filter((task, index) => {
      const [present, status] = [matches[index], shouldBe(index)];
      if (!present || !status || present.status === status) return false;
      const done = task.status === 'complete' ? usual : 'x';
      marks.set(present.line, status === 'complete' ? done : (task.mark ?? ' '));
      present.status = status;
      return true;
    });
    if (changed.length > 0) {
      const bytes = withMarks(file, marks);
      replaceFile(path, bytes);
      reading.text = decode(bytes, file.encoding);
    }
    readings.set(tasks, reading);
    return { matches, changed };
  } catch (cause) {
    const reason = toError(cause).message;
    const remedy =
      cause instanceof HarnessError ? '' : '. Check that the file and its folder can be written.';
    throw new HarnessError('TICK_FAILED', `Could not ${action}: ${reason}${remedy}`, { cause });
  }
}

function readingOf(text: string, tasks: readonly ParsedTask[], path: string): Reading {
  const lines = scanLines(text, path);
  const entries = outline(lines);
  // Read with the ids that it first had, so that an added line cannot change what counts as a task.
  const kinds = new Set(tasks.flatMap((task) => (task.generatedId ? [] : [kindOf(task.id)])));
  const usual = entries.find((entry) => /x/i.test(entry.box?.mark ?? ''))?.box?.mark ?? 'x';
  return { text, matches: matchTasks(tasks, buildTasks(lines, entries, kinds)), usual };
}
