import { type LeadingId, parseLeadingId } from './leadingId';
import type { Entry } from './outline';
import type { ParsedTask } from '../ParsedTask';
import { unsupported } from '../TaskFile';

const BOX = /^[*`]{0,2}\[[ xX~-]\]/;
const SECTION = /^(?:PHASE|SPRINT|STAGE|WEEK|MILESTONE|EPIC)/;

/**
 * Refuses a file that keeps tasks in table rows, plain items, or some headings beside its checkboxes. Its checkboxes, if it has any,
 * are then only a part of the work, and to run them would be to misread it.
 */
export function refuseOtherForms(entries: Entry[], tasks: ParsedTask[], name: string): void {
  const written = new Set(tasks.flatMap((task) => (task.generatedId ? [] : [task.id])));
  const hasCheckbox = (id: string): boolean => written.has(id) || written.has(id.replace(/(?<=\d)\D.*/, ''));
  const hasTickets = entries.filter((entry) => entry.kind === 'heading' && isTicket(entry.id)).length > 1;
  const covered = findHeadingsOverTasks(entries, tasks);
  let inTaskTable = false;

  for (const entry of entries) {
    if (entry.kind === 'box' || entry.kind === 'code' || entry.kind === 'sample') continue;
    const row = entry.kind === 'text' && entry.text.startsWith('|');
    const cells = row ? entry.text.split('|', 30).map((cell) => cell.trim()) : [entry.text];
    inTaskTable =
      row && (inTaskTable || cells.some((cell) => /^\W*(?:task|task id|task name)\W*$/i.test(cell)));
    const id = cells.slice(0, 3).map(findId).find(Boolean);
    const boxed = cells.some((cell) => BOX.test(cell) || BOX.test(parseLeadingId(cell)?.rest ?? ''));
    const named = id !== undefined && id.isCertain && (id.kind === 'task' || id.labelled);

    let isTask: boolean;
    if (written.size > 0) {
      // Notes and indexes name tasks too, so only a task that has no checkbox is refused.
      const bare = entry.kind === 'heading' ? !covered.has(entry) && (named || boxed) : boxed;
      isTask = bare && id !== undefined && !hasCheckbox(id.id);
    } else if (entry.kind === 'heading') {
      isTask = named || boxed || (hasTickets && isTicket(id)) || (tasks.length === 0 && id?.kind === 'key');
    } else if (row) {
      isTask =
        named || (inTaskTable && (id !== undefined || boxed)) || (tasks.length === 0 && (boxed || !!id));
    } else {
      isTask =
        (boxed && id !== undefined) ||
        (named && (entry.kind === 'bullet' ? entry.indent === 0 : !tasks.length));
    }
    if (!isTask) continue;
    const form =
      entry.kind === 'heading' ? 'a heading' : row ? 'a table row' : 'an item with no checkbox in front';
    throw unsupported(name, entry.start, `${id ? `task ${id.id}` : 'a task'} is written as ${form}`);
  }
}

function findId(text: string): LeadingId | undefined {
  return parseLeadingId(text.replace(BOX, '').trimStart());
}

function isTicket(id: LeadingId | undefined): boolean {
  return id?.kind === 'key' && id.id.includes('-') && !SECTION.test(id.id);
}

/** The headings with an id that have a task under them, before the next such heading. */
function findHeadingsOverTasks(entries: readonly Entry[], tasks: readonly ParsedTask[]): Set<Entry> {
  const lines = new Set(tasks.map((task) => task.line - 1));
  const covered = new Set<Entry>();
  let heading: Entry | undefined;
  for (const entry of entries) {
    const id = entry.kind === 'heading' ? findId(entry.text) : undefined;
    if (id && (id.kind === 'task' || id.labelled || BOX.test(entry.text))) heading = entry;
    else if (heading && lines.has(entry.start)) covered.add(heading);
  }
  return covered;
}
