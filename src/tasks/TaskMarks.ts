import { HarnessError, toError } from '../events/HarnessError';
import { pathOfTask } from './listPaths';
import { matchTasks } from './matchTasks';
import type { ParsedTask, TaskList } from './ParsedTask';
import { readAgain } from './parseTasks';
import { assertReplaceable, replaceFile } from './replaceFile';
import type { Mark } from './TaskFormat';
import { readListFiles, type TextFile, withEdits } from './textFiles';

type Status = ParsedTask['status'];
/** `undefined` stands for a task that is gone, or for one to leave alone. */
export type BoxStatus = Status | undefined;

/** The list as it is now. */
interface PresentList {
  list: TaskList;
  /** For each task as first read, the same task in `list`, unless it is gone. */
  matches: (ParsedTask | undefined)[];
}

/** Where the tasks are in one version of the files. */
interface Located extends PresentList {
  files: TextFile[];
  marks: Map<ParsedTask, Mark[]>;
}

/** What a task's marks held when this process first saw them. */
interface Earlier {
  status: Status;
  texts: Map<string, string>;
}

/** Reads and sets the marks of the tasks in `first`, as read from `path`, wherever later edits have moved them. */
export class TaskMarks {
  /** A run reads the list several times for each task, and it has seldom changed. */
  private cache?: Located;
  private earlier?: (Earlier | undefined)[];

  constructor(
    private readonly path: string,
    private readonly first: TaskList,
  ) {}

  read(): BoxStatus[] {
    return this.readList().matches.map((task) => task?.status);
  }

  /** `list` stays the same object until a file is edited by other means than a tick. */
  readList(): PresentList {
    return this.attempt(`read the boxes in ${this.path}`, () => this.locate());
  }

  /** Ticks these tasks, or none if one is gone. */
  tick(...indexes: number[]): void {
    const ids = (some: number[]): string =>
      some.map((at) => this.first.tasks[at]?.id ?? `task ${at}`).join(', ');
    const action = `tick ${ids(indexes)} in ${this.path}`;
    const located = this.attempt(action, () => this.locate());
    const gone = indexes.filter((at) => !located.matches[at]);
    if (gone.length > 0) {
      const message = `Could not tick ${ids(gone)} in ${this.path}: it is gone, or can no longer be told from another task. Tick it by hand if it is still there, and resume.`;
      throw new HarnessError('TICK_FAILED', message);
    }
    this.attempt(action, () => this.set(located, indexes, () => 'complete'));
  }

  /**
   * Sets all the marks, with one write of each file, and returns the tasks that changed. An open task that is `active`
   * also loses any other new status, such as "deferred".
   */
  restore(wanted: (index: number) => BoxStatus, active?: ReadonlySet<number>): ParsedTask[] {
    const action = `restore the boxes in ${this.path}`;
    return this.attempt(action, () => this.set(this.locate(), [...this.first.tasks.keys()], wanted, active));
  }

  private attempt<T>(action: string, work: () => T): T {
    try {
      return work();
    } catch (cause) {
      this.cache = undefined;
      const remedy =
        cause instanceof HarnessError ? '' : '. Check that the file and its folder can be written.';
      throw new HarnessError('TICK_FAILED', `Could not ${action}: ${toError(cause).message}${remedy}`, {
        cause,
      });
    }
  }

  private locate(): Located {
    const known = this.cache?.files;
    const files = readListFiles(this.path, known);
    const isSame = (file: TextFile, at: number): boolean =>
      file.path === known![at]!.path && file.bytes.equals(known![at]!.bytes);
    if (known?.length === files.length && files.every(isSame)) return Object.assign(this.cache!, { files });

    const reading = readAgain(this.path, files, this.first);
    const { list } = reading;
    const marks = new Map(list.tasks.map((task, at) => [task, reading.marks[at]!]));
    const matches = matchTasks(this.first.tasks, list.tasks);
    this.earlier ??= matches.map(
      (task) =>
        task && {
          status: task.status,
          texts: new Map(marks.get(task)!.map(({ name, text }) => [name, text])),
        },
    );
    return (this.cache = { files, list, marks, matches });
  }

  private set(
    located: Located,
    indexes: readonly number[],
    wanted: (index: number) => BoxStatus,
    active?: ReadonlySet<number>,
  ): ParsedTask[] {
    const texts = new Map<Mark, string>();
    const paths = new Set<string>();
    let spellings: Map<string, string> | undefined;
    const respell = (text: string): string =>
      (spellings ??= findSpellings(located)).get(text.toLowerCase()) ?? text;
    const changed = indexes.filter((index) => {
      const [present, status] = [located.matches[index], wanted(index)];
      if (!present || !status) return false;
      const edits = this.findEdits(index, located, status, respell, active?.has(index)).filter(
        ([mark, text]) => mark.text !== text,
      );
      for (const [mark, text] of edits) texts.set(mark, text);
      if (edits.length > 0) paths.add(pathOfTask(this.path, present));
      if (status === 'complete' && present.status !== status)
        Object.assign(present, { status, skipped: false });
      return edits.length > 0;
    });
    located.files = located.files.map((file) =>
      paths.has(file.path) ? this.write(file, located, texts) : file,
    );
    // What a mark says once it is put back, such as "deferred", only its reader knows.
    if (changed.some((index) => wanted(index) === 'pending')) this.cache = undefined;
    return changed.map((index) => this.first.tasks[index]!);
  }

  /** Puts back what the marks held earlier where that is known, as for a status "In Progress" or a ticked step. */
  private findEdits(
    index: number,
    located: Located,
    wanted: Status,
    respell: (text: string) => string,
    isActive = false,
  ): [Mark, string][] {
    const [task, present] = [this.first.tasks[index]!, located.matches[index]!];
    const marks = located.marks.get(present)!;
    const seen = this.earlier![index];
    const earlier = seen?.status === wanted ? seen.texts : undefined;
    if (wanted === 'complete') {
      if (present.status === 'complete') return [];
      const toTick = (mark: Mark): string => (task.status === 'complete' ? respell(mark.done) : mark.done);
      // Marks that said so have been deleted, and the others as they were would not say that it is done.
      const texts = earlier?.size === marks.length ? earlier : undefined;
      return marks.map((mark) => [mark, texts?.get(mark.name) ?? (mark.isDone ? mark.text : toTick(mark))]);
    }
    const ticked = marks.filter(({ isDone }) => isDone);
    if (present.status === 'pending')
      return marks
        .filter(({ name, isDone }) => isDone || (isActive && name === 'status'))
        .map((mark) => [mark, earlier?.get(mark.name) ?? mark.text]);
    const texts = earlier ?? new Map(task.mark ? [['box', task.mark], ...(task.marks ?? [])] : task.marks);
    const edits = ticked.map((mark): [Mark, string] => [mark, texts.get(mark.name) ?? mark.open]);
    // If the open steps have been deleted, those that are left would still say that the task is done.
    return edits.some(([mark, text]) => mark.text !== text) ? edits : ticked.map((mark) => [mark, mark.open]);
  }

  /** Writes the new texts, and moves the marks with them, which spares reading the file again. */
  private write(file: TextFile, located: Located, texts: ReadonlyMap<Mark, string>): TextFile {
    const marks = [...located.marks].flatMap(([task, own]) =>
      pathOfTask(this.path, task) === file.path ? own : [],
    );
    marks.sort((a, b) => a.start - b.start);
    const edits = marks.flatMap((mark) =>
      texts.has(mark)
        ? { start: mark.start, end: mark.start + mark.text.length, replacement: texts.get(mark)! }
        : [],
    );
    const edited = withEdits(file, edits);
    replaceFile(file.path, edited.bytes);
    let shift = 0;
    for (const mark of marks) {
      const text = texts.get(mark) ?? mark.text;
      mark.start += shift;
      shift += text.length - mark.text.length;
      if (text !== mark.text) Object.assign(mark, { text, isDone: true });
    }
    return edited;
  }
}

/** By its text in lower case, how the list first writes each mark. A tick that is put back follows that: x or X. */
function findSpellings({ marks }: Located): Map<string, string> {
  const texts = [...marks.values()].flat().map(({ text }) => text);
  return new Map(texts.reverse().map((text) => [text.toLowerCase(), text]));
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
