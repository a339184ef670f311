import { countWhile } from '../events/countWhile';
import type { ParsedTask } from './ParsedTask';

/** Looks up the ids of a list as prose writes them: in any letter case, by number or as a range. */
export class TaskIds {
  private readonly byLowerCase = new Map<string, string>();
  private readonly prefixes = new Set<string>();
  private sorted?: { key: string; id: string }[];

  constructor(tasks: readonly ParsedTask[]) {
    for (const { id, generatedId } of tasks) {
      if (generatedId) continue;
      this.byLowerCase.set(id.toLowerCase(), id);
      this.prefixes.add(prefixOf(id));
    }
  }

  /** Whether the list has ids that begin as this word does. In a list of `T001`, `FR-003` is just a word. */
  resembles(word: string): boolean {
    return this.prefixes.has(prefixOf(word));
  }

  /** The id that a word names. The 3 of "Task 3" also names `T003`. */
  find(word: string): string | undefined {
    const id = this.byLowerCase.get(word.toLowerCase());
    if (id !== undefined || !/^\d+$/.test(word)) return id;
    const spellings = ['t', 't-', 'task-'].flatMap((prefix) =>
      [1, 2, 3, 4].map((width) => prefix + word.padStart(width, '0')),
    );
    return spellings.map((spelling) => this.byLowerCase.get(spelling)).find(Boolean);
  }

  /** The ids from one to another by their numbers, wherever they are in the file. The ends need not exist. */
  between(first: string, last: string): string[] {
    const sorted = (this.sorted ??= [...this.byLowerCase.values()]
      .map((id) => ({ key: toSortKey(id), id }))
      .sort((a, b) => (a.key < b.key ? -1 : 1)));
    const [low, high] = [first, last].map((word) => toSortKey(this.find(word) ?? word)).sort() as [
      string,
      string,
    ];
    const start = countWhile(sorted, ({ key }) => key < low);
    const end = countWhile(sorted, ({ key }) => key <= high);
    return sorted.slice(start, end).map(({ id }) => id);
  }
}

/** What stands before the first digit, in lower case. */
export function prefixOf(id: string): string {
  return id.slice(0, id.search(/\d/)).toLowerCase();
}

/** Sorts 2.9 before 2.10. */
export function toSortKey(id: string): string {
  return id.toLowerCase().replace(/\d+/g, (digits) => digits.padStart(12, '0'));
}
