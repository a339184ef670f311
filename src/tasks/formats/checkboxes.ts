import { HarnessError } from '../../events/HarnessError';
import { buildTasks } from '../markdown/buildTasks';
import { completeList } from '../markdown/completeList';
import { findIdKinds } from '../markdown/findIdKinds';
import { findOtherIds } from '../markdown/findOtherIds';
import { classifyId, type IdKind, type LeadingId } from '../markdown/leadingId';
import { type Markdown, parseMarkdown } from '../markdown/Markdown';
import type { Entry } from '../markdown/outline';
import { refuseHiddenTasks } from '../markdown/refuseHiddenTasks';
import { refuseOtherForms } from '../markdown/refuseOtherForms';
import type { ParsedTask } from '../ParsedTask';
import { EXPECTED_FORM, type TaskFile, unsupported } from '../TaskFile';
import type { Reading, TaskFormat } from '../TaskFormat';

/** Spec-kit, Kiro, OpenSpec and plain lists: a task is a checkbox with an id, or any checkbox if none has one. */
export const checkboxes: TaskFormat = {
  name: 'checkboxes',
  recognises: () => true,
  read(file, first) {
    const markdown = file.as(parseMarkdown);
    const present = findIdKinds(markdown.entries);
    const kinds = first ? kindsOf(first) : present;
    // The keys among the first tasks may have been a second kind of id, which makes no other key a task.
    if (kinds.size > 1 && !present.has('key')) kinds.delete('key');
    const known = new Set(first?.map(({ id }) => id));
    const otherIds = kinds.size > 0 ? findOtherIds(markdown, kinds, known) : undefined;
    return readBoxes(markdown, kinds, otherIds, first);
  },
};

/** Reads any file as release 0.1.0 did, misreadings included, for the runs that it began. */
export function readAsFirstRelease(file: TaskFile, first?: readonly ParsedTask[]): Reading {
  const markdown = parseMarkdown(file, { mendsFences: false });
  return readBoxes(markdown, first ? kindsOf(first) : findIdKinds(markdown.entries), undefined, first);
}

function kindsOf(tasks: readonly ParsedTask[]): Set<IdKind> {
  return new Set(tasks.flatMap((task) => (task.generatedId ? [] : classifyId(task.id))));
}

function readBoxes(
  markdown: Markdown,
  kinds: ReadonlySet<IdKind>,
  otherIds?: ReadonlyMap<Entry, LeadingId>,
  first?: readonly ParsedTask[],
): Reading {
  const findId = (item: Entry): LeadingId | undefined =>
    item.id && kinds.has(item.id.kind) ? item.id : otherIds?.get(item);
  const isTask = (box: Entry): boolean => Boolean(kinds.size > 0 ? findId(box) : box.text);
  const reading = completeList(markdown, buildTasks(markdown, { findId, isTask }));
  if (!first) refuseDoubtful(markdown, reading.list.tasks);
  return reading;
}

function refuseDoubtful(markdown: Markdown, tasks: ParsedTask[]): void {
  const { file, entries } = markdown;
  refuseOtherForms(entries, tasks, file.name);
  refuseHiddenTasks(markdown, tasks);
  if (tasks.length > 0) return;
  const sample = entries.find((entry) => entry.box && entry.kind === 'sample');
  if (sample)
    throw unsupported(file.name, sample.start, 'this list is indented as code', 'Move it to the margin.');
  const aside = /\[[ xX]\] +\S/.test(file.text) ? ' Checkboxes in code and comments are examples.' : '';
  throw new HarnessError('TASK_FILE_EMPTY', `${file.name} has no tasks.${aside} ${EXPECTED_FORM}`);
}
