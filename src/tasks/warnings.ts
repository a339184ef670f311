import type { ParsedTask, TaskList } from './ParsedTask';

type Place = Pick<ParsedTask, 'line' | 'file'>;
export type Warn = (place: Place, problem: string) => void;

const MAX_WARNINGS = 50;
const MAX_RANGES = 200;

/** The warnings that `work` gives, once each and in the order of their lines. */
export function collectWarnings(work: (warn: Warn) => void): string[] {
  const warnings = new Map<string, Place>();
  work((place, problem) => warnings.set(`${describePlace(place)}: ${problem}`, place));
  const sorted = [...warnings].sort(
    ([, a], [, b]) => (a.file ?? '').localeCompare(b.file ?? '') || a.line - b.line,
  );
  const shown = sorted.slice(0, MAX_WARNINGS).map(([warning]) => warning);
  const more = sorted[MAX_WARNINGS];
  return more
    ? [...shown, `${describePlace(more[1])} and below: ${sorted.length - MAX_WARNINGS} more such warnings.`]
    : shown;
}

export function addWarnings(list: TaskList, warnings: readonly string[]): void {
  if (warnings.length > 0) list.warnings = [...(list.warnings ?? []), ...warnings];
}

function describePlace({ line, file }: Place): string {
  return file ? `${file}, line ${line}` : `Line ${line}`;
}

/** Says which open checkboxes no tick will change, if there are any. */
export function describeLeftOut({ openLeftOut = [] }: TaskList): string | undefined {
  if (openLeftOut.length === 0) return undefined;
  const ranges: (Place & { last: number })[] = [];
  for (const { line, file } of openLeftOut) {
    const range = ranges.at(-1);
    if (range && range.file === file && range.last === line - 1) range.last = line;
    else ranges.push({ line, file, last: line });
  }
  const places = ranges.slice(0, MAX_RANGES).map(({ line, last, file }, at) => {
    const isFirst = at === 0 || file !== ranges[at - 1]!.file;
    const lines =
      last === line
        ? `line ${line}`
        : last === line + 1
          ? `line ${line}, line ${last}`
          : `lines ${line}–${last}`;
    return file && isFirst ? `${file} ${lines}` : lines;
  });
  const more = ranges.length > MAX_RANGES ? ', and more that `harness tasks --json` lists' : '';
  const subject = openLeftOut.length === 1 ? 'open checkbox is' : 'open checkboxes are';
  return `${openLeftOut.length} ${subject} left out, and will not be ticked: ${places.join(', ')}${more}.`;
}
