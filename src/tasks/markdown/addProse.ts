import { type Layout, pathTo, type Section } from './findLayout';
import type { ParsedTask } from '../ParsedTask';
import type { Line } from './scanLines';
import { toMarkdown } from './Markdown';

const MAX_TEXT = 8000;
// Each section repeats the prose that encloses it, and the whole list is stored with a run.
const MAX_REPEATED = 8_000_000;
const CUT_MARK = '\n[… cut: the task file has the rest]';

/** Gives a list's preamble and the prose of its sections, and sets each task's `section`. Nothing is in both. */
export function addProse(
  tasks: ParsedTask[],
  layout: Layout,
  lines: Line[],
): { preamble?: string; sections?: string[] } {
  if (tasks.length === 0) return {};
  const end = findPreambleEnd(tasks, layout);
  const render = ({ title, level, prose }: Section, inPreamble: boolean): string => {
    const text = toMarkdown(
      prose.filter(({ start }) => start < end === inPreamble),
      lines,
    );
    return level > 0 && text ? `${'#'.repeat(level)} ${title}\n\n${text}` : text;
  };
  const opening = layout.sections.filter(({ start }) => start < end);
  const preamble = cut(join(opening.map((section) => render(section, true))), MAX_TEXT);

  const sections: string[] = [];
  const indexes = new Map<Section | undefined, number | undefined>();
  const withTasks = new Set(
    layout.sectionOf.flatMap((section, at) => (section === layout.sectionOf[at - 1] ? [] : pathTo(section))),
  );
  const share = Math.max(Math.floor(MAX_REPEATED / withTasks.size), 2 * CUT_MARK.length);
  const texts = new Map<Section | undefined, string>();
  const owners = new Map<Section | undefined, Section | undefined>();
  for (const section of withTasks) {
    const [own, outer] = [render(section, false), texts.get(section.parent) ?? ''];
    // The nearest prose says most about a task, so it keeps at least half of the room.
    const room = Math.min(share, Math.max(MAX_TEXT / 2, MAX_TEXT - own.length) - 2);
    texts.set(section, own ? cut(join([cut(outer, room), own]), MAX_TEXT) : outer);
    owners.set(section, own ? section : owners.get(section.parent));
  }
  tasks.forEach((task, at) => {
    const owner = owners.get(layout.sectionOf[at]);
    if (!owner) return;
    if (!indexes.has(owner)) indexes.set(owner, sections.push(texts.get(owner)!) - 1);
    task.section = indexes.get(owner);
  });
  return { ...(preamble && { preamble }), ...(sections.length > 0 && { sections }) };
}

/** The line of the outermost heading above the first task, other than the file's title. Without one, the task's. */
function findPreambleEnd(tasks: ParsedTask[], { sectionOf }: Layout): number {
  const aboveLast = pathTo(sectionOf.at(-1)!);
  const first = pathTo(sectionOf[0]!).find((section) => section.level > 1 || !aboveLast.includes(section));
  return first?.start ?? tasks[0]!.line - 1;
}

function join(texts: string[]): string {
  return texts.filter(Boolean).join('\n\n');
}

export function cut(text: string, limit = MAX_TEXT): string {
  if (text.length <= limit) return text;
  // Half of a surrogate pair is not valid text.
  return text.slice(0, limit - CUT_MARK.length).replace(/[\uD800-\uDBFF]$/, '') + CUT_MARK;
}
