import { requireScope } from '../scope/findScope';
import { status } from '../scope/publish';
import { excerpt } from '../sinks/printable';
import { memo } from '../steps/Memo';
import { unlessReplaying } from '../steps/step';
import type { TaskMarks } from '../tasks/TaskMarks';
import type { ParsedTask, TaskList } from '../tasks/ParsedTask';
import { type Group, TaskTree } from './TaskTree';

/** What agents are told of a task, and replay compares. It is the value of a memo, and so stored format. */
export interface Words extends Pick<ParsedTask, 'description' | 'details' | 'phase'> {
  parents: string;
}

type Member = ParsedTask & { index: number };

/** The file's present tasks, and where those of the run are among them. */
interface Present {
  list: TaskList;
  tree: TaskTree;
  /** These two go by the index of a task as first read. */
  matches: readonly (ParsedTask | undefined)[];
  places: (number | undefined)[];
  /** The reverse of `places`. */
  origins: Map<number | undefined, number>;
}

/** Follows the edits that are made to a task file during a run, and before its resume. */
export class LiveList {
  private readonly scope = requireScope();
  /** The words that a task was last given, where they are not those first read. */
  private readonly reworded = new Map<number, Words>();
  /** For each group, the members that this run is to do, as it planned them. */
  private readonly members = new Map<number, readonly Member[]>();
  private cache?: Present;

  /** There is no `file` in a replay that may not change files. */
  constructor(
    private readonly first: TaskList,
    private readonly tree: TaskTree,
    private readonly file?: TaskMarks,
  ) {}

  /** The last reading. A resume must not read the whole list for each task that it only repeats. */
  get lastRead(): Present {
    return this.cache ?? this.read();
  }

  /** The task as the file has it now, unless it is gone. */
  find(index: number, { matches } = this.read()): ParsedTask | undefined {
    if (!this.tree.groups.has(index)) return matches[index];
    const listed = (this.members.get(index) ?? []).filter((member) => matches[member.index]);
    if (!listed[0]) return undefined;
    return {
      ...this.tree.at(index),
      section: matches[listed[0].index]!.section,
      // The others may depend on a member that has become a person's, so the whole group waits for a resume.
      manual: listed.some((member) => matches[member.index]!.manual && !member.manual),
      skipped: listed.every((member) => matches[member.index]!.skipped && !member.skipped),
    };
  }

  setMembers(group: number, members: readonly Member[]): void {
    this.members.set(group, members);
  }

  /** The members of a group that are still in the file, and that no edit has taken from the agents. */
  findMembers(group: number, { matches } = this.read()): number[] {
    return (this.members.get(group) ?? []).flatMap(({ index, manual, skipped }) => {
      const present = matches[index];
      return !present || (present.manual && !manual) || (present.skipped && !skipped) ? [] : index;
    });
  }

  /** `find`, for every task, with one reading of the file. */
  findAll(): readonly (ParsedTask | undefined)[] {
    return this.read().matches;
  }

  /** The subtasks that a task has now, by their indexes as first read. One that was added has none. */
  findSubtasks(index: number, { tree, matches, places, origins } = this.read()): (number | undefined)[] {
    // Skipped subtasks do not count, unless the task itself is skipped.
    const counts = (at: number): boolean => !tree.at(at).skipped || matches[index]?.skipped === true;
    return tree
      .subtasksOf(places[index] ?? -1)
      .filter(counts)
      .map((at) => origins.get(at));
  }

  /** The list's preamble, and the prose under the task's heading. */
  findNotes(index: number): string | undefined {
    const isRepeat = this.scope.enter(() => memo('ticked', this.tree.keyOf(index)).recorded) !== undefined;
    const present = isRepeat ? this.lastRead : this.read();
    const { preamble, sections } = present.list;
    return (
      [preamble, sections?.[this.find(index, present)?.section ?? -1]].filter(Boolean).join('\n\n') ||
      undefined
    );
  }

  /** The words that the task was last given. */
  wordsOf(index: number): Words {
    const group = this.tree.groups.get(index);
    return (
      this.reworded.get(index) ??
      (group ? toGroupWords(this.tree, group, group.members) : toWords(this.tree, index))
    );
  }

  /** Whether the file now has other words for the task or a parent of it. */
  isReworded(index: number, present = this.read()): boolean {
    return this.findNewWords(index, present) !== undefined;
  }

  /** Reads a task again for an attempt. An attempt that a resume only repeats keeps the words that it had. */
  readAgain(index: number, isRepeat: boolean): Words {
    const step = memo<Words | undefined>('words', this.tree.keyOf(index));
    const last = this.wordsOf(index);
    const words = this.scope.enter(() => {
      const { recorded } = step;
      // Words that an earlier run recorded, and the user has taken back, must be recorded over.
      return step.runSync(() => (isRepeat ? recorded : (this.findNewWords(index) ?? (recorded && last))));
    });
    if (!words || toComparable(words) === toComparable(last)) return last;
    this.reworded.set(index, words);
    const { id } = this.tree.at(index);
    const message = this.tree.groups.has(index)
      ? `The tasks of ${id} have changed, and it runs with these: ${excerpt(words.details, 200)}`
      : `${id} was reworded, and runs with its new words: ${excerpt(words.description, 200)}`;
    status(message, { importance: 'critical' });
    return words;
  }

  /** An agent's edit cannot be told from the user's, so the user hears of each. `known` are the deletions told already. */
  reportEdits(known: ReadonlySet<number>): void {
    const present = this.read();
    const { tree, matches, origins } = present;
    const first = [...this.tree.tasks.keys()];
    const added = tree.tasks.flatMap(({ id, status }, at) =>
      status === 'pending' && !origins.has(at) ? id : [],
    );
    const report = (ids: string[], what: string): void => {
      if (ids.length > 0) status(`${ids.join(', ')}: ${what}.`, { importance: 'critical' });
    };
    report(this.tree.idsOf(first.filter((at) => !matches[at] && !known.has(at))), 'deleted during the run');
    report(this.tree.idsOf(first.filter((at) => this.findNewWords(at, present))), 'reworded during the run');
    report(added, 'added during the run, and left for the next one');
  }

  private findNewWords(index: number, present = this.read()): Words | undefined {
    const group = this.tree.groups.get(index);
    const indexes = group ? this.findMembers(index, present) : [index];
    // A replay goes by the words that were recorded, since its file lacks the user's edits.
    const places = this.scope.enter(() =>
      unlessReplaying(() => indexes.flatMap((at) => present.places[at] ?? [])),
    );
    if (!places?.length) return undefined;
    const words = group ? toGroupWords(present.tree, group, places) : toWords(present.tree, places[0]!);
    return toComparable(words) !== toComparable(this.wordsOf(index)) ? words : undefined;
  }

  private read(): Present {
    const { list, matches } = this.file?.readList() ?? { list: this.first, matches: this.first.tasks };
    if (this.cache?.list === list) return this.cache;
    const indexes = new Map<ParsedTask | undefined, number>(list.tasks.map((task, at) => [task, at]));
    const places = matches.map((task) => indexes.get(task));
    const origins = new Map(places.map((place, index) => [place, index]));
    return (this.cache = { list, tree: new TaskTree(list.tasks), matches, places, origins });
  }
}

function toWords(tree: TaskTree, index: number): Words {
  const { description, details, phase } = tree.at(index);
  return { description, details, phase, parents: tree.describeParents(index) };
}

/** Lists the members. A parent that they do not all share stands above its own. */
function toGroupWords(tree: TaskTree, { description }: Group, members: readonly number[]): Words {
  const all = members.map((index) => ({ ...toWords(tree, index), id: tree.at(index).id }));
  const isShared = all.every(({ parents }) => parents === all[0]!.parents);
  const indent = (text: string): string => text.replace(/\n(?=.)/g, '\n  ');
  const items = all.flatMap(({ id, description, details, parents }, at) => [
    isShared || parents === (all[at - 1]?.parents ?? '') ? '' : indent(parents || 'Part of no other task:'),
    indent(`- ${id} ${description}\n${details}`.trimEnd()),
  ]);
  const { phase, parents } = all[0]!;
  return { description, details: items.filter(Boolean).join('\n'), phase, parents: isShared ? parents : '' };
}

/** A new heading, new spacing, or a tick among its steps does not reword a task. */
function toComparable({ description, details, parents }: Words): string {
  // Renumbering a parent changes no words either.
  const text = [parents.replace(/^Part of: \S+/gm, ''), description, details].join('\n');
  return text.replace(/\[.\]/g, '[ ]').replace(/\s+/g, ' ').trim();
}
