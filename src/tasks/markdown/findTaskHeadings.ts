import type { TaskFile } from '../TaskFile';
import { parseLeadingId } from './leadingId';
import { findTopBoxes, type Markdown, parseMarkdown } from './Markdown';
import type { Entry } from './outline';
import { findStatusLine } from './findStatusLine';
import { readTitle, type Title } from './readTitle';

/** A heading that is a task, with all of its section that is not a task itself. */
export interface TaskHeading {
  entry: Entry;
  title: Title;
  /** A heading such as "Task: …" has none. */
  id?: string;
  /** The title without its id and its marks. */
  text: string;
  /** By the word "Task" or an id such as T001, by a checkbox, by the word "Iteration", or by a number alone. */
  shownBy: 'label' | 'box' | 'iteration' | 'number';
  /** The nearest heading above it that is no task. */
  phase?: Entry;
  parent?: TaskHeading;
  body: Entry[];
}

type Candidate = Omit<TaskHeading, 'phase' | 'parent' | 'body'>;

const LABEL =
  /^(?<open>\P{L}{0,6}?)(?:(?<iteration>iteration)|(?:sub-?)?task|任务|任務|タスク|задача|tarea|tarefa|tâche|aufgabe) ?#?(?<id>(?:[a-z]{1,4}[.-]?)?\d{1,9}[a-z]?(?:[.-][a-z\d]{1,9}){0,4}|(?<= )[a-z](?=[:.]| [–—-]))(?<end>[*_]{0,2}(?:[.:：)]| ?[–—·|]| -)[*_]{0,2}| |$)/iu;
/** Sections that speak of the tasks again. */
const RECAP =
  /\b(?:notes|summary|log|results?|record|report|progress|dependenc\w+|overview|review|status)\b/i;
const HOLDS_TASKS = /\b(?:tasks?|steps|to-?dos?|work items)\b|^\P{L}*implementation(?: plan)?\P{L}*$/iu;
const FIELD =
  /^[*_]{0,2}(?:files?(?: to \w+)?|status|acceptance(?: criteria)?|validation|verify|depends on|dependencies)[*_]{0,2}:/i;

/** The headings that are a file's tasks. There are none if its checkboxes are the tasks, and headings only group them. */
export function findTaskHeadings(file: TaskFile): TaskHeading[] {
  return file.as(findHeadingSeries).find((headings) => areTasks(headings, file.as(parseMarkdown))) ?? [];
}

/** Each series of headings that could be the tasks, the likeliest first. */
export function findHeadingSeries(file: TaskFile): TaskHeading[][] {
  const markdown = file.as(parseMarkdown);
  const headings = markdown.entries.filter(({ kind }) => kind === 'heading');
  const all = headings.flatMap((entry) => toCandidate(file, entry) ?? []);
  const titles = headings.filter(({ start }) => markdown.lines[start]!.level === 1);
  const title = all.find(({ entry }) => titles.length === 1 && entry === titles[0]);
  const shown = (by: Candidate['shownBy']): Candidate[] =>
    all.filter((one) => one.shownBy === by && one !== title);

  const ids = new Set(all.flatMap(({ shownBy, id }) => (shownBy === 'label' ? id : [])));
  // Beside "Task 2", the heading "2.1" is a subtask, and "1." is part of some other list.
  const subtasks = shown('number').filter(
    ({ id = '' }) => id.includes('.') && ids.has(id.replace(/\.\w+$/, '')),
  );
  const labelled = [...shown('label'), ...shown('box'), ...subtasks];
  const isInPlace = ({ shownBy, id, parent }: TaskHeading): boolean =>
    shownBy === 'label' ||
    (shownBy === 'box' ? !parent || parent.shownBy === 'box' : id!.startsWith(`${(parent ?? title)?.id}.`));
  const series = [
    arrange(markdown, labelled).filter(isInPlace),
    shown('iteration'),
    findNumbered(markdown, shown('number')),
    title?.shownBy === 'label' && title.id && labelled.length === 0 ? [title] : [],
  ];
  return series.flatMap((candidates) => (candidates.length > 0 ? [arrange(markdown, candidates)] : []));
}

function toCandidate(file: TaskFile, entry: Entry): Candidate | undefined {
  if (!/\d|task|\[/i.test(entry.text)) return undefined;
  const title = readTitle(file, entry.start);
  const hasBox = title.marks[0]!.name === 'box';
  const label = LABEL.exec(title.text);
  const found = (shownBy: Candidate['shownBy'], id: string | undefined, text: string): Candidate => ({
    entry,
    title,
    id,
    shownBy,
    text: text.replace(/^((?:\[\w{1,8}\] ?){1,4}): /, '$1 ').trim(),
  });
  if (label) {
    const { open = '', iteration, id = '', end = '' } = label.groups!;
    const isRange = /^(\d+)-(?!\1)\d+$/.test(id) && !end.includes(':');
    if (isRange || /\d/.test(open) || (iteration && !end.includes(':'))) return undefined;
    const rest = title.text.slice(label[0].length);
    const isTicketId = /^task[-_]/i.test(label[0].slice(open.length));
    if (!isTicketId)
      return found(
        iteration ? 'iteration' : 'label',
        id,
        open.includes('*') ? rest.replace(/\*+$/, '') : rest,
      );
  }
  const id = parseLeadingId(title.text);
  if (id?.kind === 'task' && id.isCertain) return found('label', id.id, id.rest);
  if (/^[*_]{0,2}(?:final |last |bonus |extra )?task[*_]{0,2}:/i.test(title.text) && entry.text.length > 6)
    return found('label', undefined, title.text);
  if (hasBox && !/^\P{L}*phase\b/iu.test(title.text)) return found('box', id?.id, id?.rest ?? title.text);
  return id?.kind === 'number' ? found('number', id.id, id.rest) : undefined;
}

/** A plan numbers its goals and decisions too. So only the numbered headings with checkboxes, or beside those, count. */
function findNumbered(markdown: Markdown, candidates: Candidate[]): Candidate[] {
  const levelOf = ({ entry }: Candidate): number => markdown.lines[entry.start]!.level!;
  const all = arrange(markdown, candidates);
  const hasThird = all.some((one) => levelOf(one) === 3);
  const numbered = arrange(
    markdown,
    all.filter((one) => (hasThird ? levelOf(one) === 3 : !one.parent)),
  );
  const withBoxes = numbered.filter(({ body }) => body.some(({ kind }) => kind === 'box'));
  const phases = new Set(withBoxes.map(({ phase }) => phase));
  const isOfTasks = (title = ''): boolean => HOLDS_TASKS.test(title) || /^phase \w/i.test(title);
  return numbered.filter(({ phase }) => (phases.size > 0 ? phases.has(phase) : isOfTasks(phase?.text)));
}

/** Gives each task its section. A heading that only speaks of an earlier task again is dropped. */
function arrange({ lines, entries }: Markdown, candidates: readonly Candidate[]): TaskHeading[] {
  if (candidates.length === 0) return [];
  const byEntry = new Map(candidates.map((one) => [one.entry, one]));
  const levelOf = ({ start }: Entry): number => lines[start]!.level!;
  const tasks: TaskHeading[] = [];
  const seen = new Set<string | undefined>();
  const open: TaskHeading[] = [];
  const above: Entry[] = [];
  const isRepeat = (candidate: Candidate): boolean => {
    if (!candidate.id || !seen.has(candidate.id)) return false;
    const belowTitle = above.filter((one) => levelOf(one) > 1);
    return isRecap(candidate, belowTitle, open);
  };

  for (const entry of entries) {
    // Some plans put "### Step 1" beside "### Task 1", and not under it.
    const isStep = open.length > 0 && /^\W{0,4}step \d/i.test(entry.text);
    if (entry.kind === 'heading' && !isStep) {
      while (open.length > 0 && levelOf(open.at(-1)!.entry) >= levelOf(entry)) open.pop();
      while (open.length === 0 && above.length > 0 && levelOf(above.at(-1)!) >= levelOf(entry)) above.pop();
    }
    const candidate = byEntry.get(entry);
    const phase = above.at(-1);
    if (candidate && !isRepeat(candidate)) {
      const task = { ...candidate, phase, parent: open.at(-1), body: [] };
      seen.add(task.id);
      tasks.push(task);
      open.push(task);
    } else if (open.length > 0) {
      open.at(-1)!.body.push(entry);
    } else if (entry.kind === 'heading') {
      above.push(entry);
    }
  }
  return tasks;
}

function isRecap({ id, text }: Candidate, above: readonly Entry[], open: readonly TaskHeading[]): boolean {
  const isBare = text === '' || (text.split(' ').length < 3 && RECAP.test(text));
  const isInRecap = above.some(({ text }) => RECAP.test(text) && !/\bphase\b/i.test(text));
  return isBare || isInRecap || open.some((task) => task.id === id);
}

function areTasks(headings: readonly TaskHeading[], { file, lines, entries }: Markdown): boolean {
  const top = findTopBoxes(entries);
  const inside = new Set(headings.flatMap(({ body }) => body));
  const withIds = new Set(top.filter(({ id }) => id?.isCertain));
  const boxIds = new Set([...withIds].map(({ id }) => id!.id));
  const leaves = new Set(headings);
  for (const { parent } of headings) leaves.delete(parent!);

  // Where checkboxes have ids, a heading may only group them or comment on them.
  const bare = [...leaves].filter(
    ({ id, body }) => !boxIds.has(id ?? '') && !body.some((entry) => withIds.has(entry)),
  );
  const outside = top.filter((box) => !inside.has(box));
  const rivals = outside.filter((box) => withIds.has(box));
  if (bare.length * 2 <= leaves.size || rivals.length >= bare.length) return false;
  if ([...withIds].some(({ id }) => id!.kind === 'task')) return false;

  const { shownBy, entry, phase, id = '' } = headings[0]!;
  const isMost = outside.length <= top.length / 2;
  // One "Task: …" may well be the title of a list of checkboxes.
  if (shownBy === 'label' && !id && headings.length === 1) return false;
  if (shownBy === 'label' || shownBy === 'box') return headings.length > 1 || isMost;
  const hasStatus = ({ body }: TaskHeading): boolean => findStatusLine(file, body) !== undefined;
  if (HOLDS_TASKS.test(phase?.text ?? '') && headings.every(hasStatus)) return true;
  if (top.length === 0) return headings.length > 1;
  const level = lines[entry.start]!.level!;
  if (level < 3 || withIds.size > 0 || outside.length === top.length) return false;
  if (shownBy === 'iteration') return true;

  // Numbered headings over nothing but checkboxes may be phases, as they are in OpenSpec.
  const withFields = headings.filter(({ body }) =>
    body.some(({ text, indent }) => indent === 0 && FIELD.test(text)),
  );
  if (id.includes('.')) return withFields.length * 2 >= headings.length;
  if (
    headings.some(({ text }) => /\bpriority\b|^(?:phase|sprint|milestone)\b/i.test(text)) &&
    withFields.length === 0
  )
    return false;
  const isUnderTitle = !phase || lines[phase.start]!.level === 1;
  return withFields.length > 0 || (isMost && (isUnderTitle || HOLDS_TASKS.test(phase.text)));
}
