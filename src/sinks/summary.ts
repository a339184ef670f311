import {
  concatMap,
  connect,
  defaultIfEmpty,
  filter,
  forkJoin,
  map,
  type Observable,
  type OperatorFunction,
  reduce,
  scan,
  startWith,
  toArray,
  withLatestFrom,
} from 'rxjs';
import { codeOf } from '../events/HarnessError';
import type { HarnessEvent, TaskEvent } from '../events/HarnessEvent';
import { addToNarrationUsage, inOneUnit, type NarrationUsage, NO_NARRATION } from '../events/NarrationUsage';
import { addToTally, NOTHING_USED, type Tally } from '../events/Tally';
import { ofType } from '../operators/ofType';
import { type Progress, progress } from '../operators/progress';
import { usage } from '../operators/usage';
import { formatCost, formatDuration, formatTokens } from './figures';
import { excerpt } from './printable';
import { whyStopped } from './whyStopped';
import { type EventWithTask, type TaskIdentity, withTask } from './withTask';

export const RULE = `\n${'═'.repeat(50)}`;

interface Row {
  ms: number;
  /** When `ms` was last updated. */
  updatedAt: number;
  starts: number;
  attempt: number;
  mark: '●' | '✗' | '–';
  used?: Tally;
}

type Rows = Map<TaskIdentity, Row>;

interface Counts {
  tasks: Progress;
  rejected: number;
  stopped: number;
  /** The failed tasks that a command cancelled, and those that were open as the run parked. */
  cancelled: number;
  waiting: number;
}

/** When the run ends: time, attempts, tokens and cost for each task that made a call, then the totals and narration's share. */
export function summary(): OperatorFunction<HarnessEvent, string> {
  return connect((events$) =>
    forkJoin({
      counts: countTasks(events$).pipe(defaultIfEmpty(undefined)),
      rows: events$.pipe(withTask(), reduce(addToRows, new Map() as Rows)),
      warnings: events$.pipe(
        ofType('harness:status'),
        filter(({ metadata }) => metadata.importance === 'critical'),
        map(({ message }) => `  ! ${message}`),
        toArray(),
      ),
      used: totalUsage(events$),
      narration: events$.pipe(ofType('agent:session_end'), reduce(addToNarrationUsage, NO_NARRATION)),
      parked: events$.pipe(
        ofType('harness:error'),
        filter(({ code }) => code === 'AWAITING_INPUT'),
        map(({ message }) => `  ? ${excerpt(message, 1000)}`),
        toArray(),
      ),
    }).pipe(
      concatMap(({ counts, rows, used, narration, warnings, parked }) => {
        if (!counts?.tasks.total) return parked;
        const { tasks, rejected, stopped, cancelled, waiting } = counts;
        const { total, completed, failed } = tasks;
        const left = total - completed - failed;
        const verdict = [
          `${completed - rejected}/${total} passed`,
          `${Math.max(0, failed - stopped - cancelled - waiting) + rejected} failed`,
          cancelled > 0 && `${cancelled} cancelled`,
          waiting > 0 && `${waiting} waiting`,
          stopped > 0 && `${Math.min(stopped, failed)} stopped`,
          left > 0 && `${left} not run`,
        ].filter(Boolean);
        return [
          RULE,
          ...formatTable(rows, used),
          ...formatNarration(narration),
          ...warnings,
          ...parked,
          `  Summary: ${verdict.join(', ')}`,
        ];
      }),
    ),
  );
}

/** The run's usage so far, starting at zero. */
export function totalUsage(events$: Observable<HarnessEvent>): Observable<Tally> {
  return events$.pipe(
    usage(),
    map(({ total }) => total),
    startWith(NOTHING_USED),
  );
}

/** Counts only the events that change the progress, and so skips unplanned tasks inside other tasks. */
export function countTasks(events$: Observable<HarnessEvent>): Observable<Counts> {
  return events$.pipe(
    progress(),
    withLatestFrom(events$),
    scan<[Progress, HarnessEvent], Counts, Omit<Counts, 'tasks'>>(
      ({ rejected, stopped, cancelled, waiting }, [tasks, event]) => ({
        tasks,
        rejected: rejected + Number(event.topic === 'task:complete' && isRejection(event.data)),
        stopped: stopped + Number(event.topic === 'task:failed' && wasStopped(event)),
        cancelled: Math.min(cancelled + Number(whyStopped(event) === 'cancelled'), tasks.failed),
        waiting: waiting + Number(whyStopped(event) === 'waiting'),
      }),
      { rejected: 0, stopped: 0, cancelled: 0, waiting: 0 },
    ),
  );
}

function wasStopped({ cancelled, error }: TaskEvent): boolean {
  return codeOf(error) === 'BUDGET_REACHED' || (cancelled === true && codeOf(error) === 'ABORTED');
}

/** A task can complete with a review that did not pass. */
function isRejection(data: unknown): boolean {
  return (data as { passed?: unknown } | null | undefined)?.passed === false;
}

function addToRows(rows: Rows, [event, task]: EventWithTask): Rows {
  if (!task) return rows;
  const row = rows.get(task) ?? { ms: 0, updatedAt: 0, starts: 0, attempt: 1, mark: '✗' };
  if (event.topic === 'task:start') row.starts++;
  else row.ms += +event.timestamp - row.updatedAt;
  row.updatedAt = +event.timestamp;
  if (event.topic === 'task:complete') row.mark = isRejection(event.data) ? '✗' : '●';
  if (event.topic === 'task:failed') row.mark = whyStopped(event) ? '–' : '✗';
  if (event.topic === 'harness:status') row.attempt = event.attempt ?? row.attempt;
  if (event.topic === 'agent:session_end') row.used = addToTally(row.used ?? NOTHING_USED, event);
  // A task that completed without a call keeps no row, to save memory.
  if (event.topic === 'task:complete' && !row.used) rows.delete(task);
  else rows.set(task, row);
  return rows;
}

function formatNarration(used: NarrationUsage): string[] {
  const { unit, work, narration } = inOneUnit(used);
  if (narration === 0) return [];
  const amount = unit === 'cost' ? formatCost(used.narration) : `${formatTokens(used.narration)} tokens`;
  const share = `, ${((100 * narration) / (work + narration)).toFixed(1)}% of the ${unit}`;
  return [`  Narration: ${amount}${work > 0 ? share : ''}`];
}

function formatTable(rows: Rows, total: Tally): string[] {
  const figures = (used: Tally): string[] => [formatTokens(used), formatCost(used) || '-'];
  const body = [...rows].flatMap(([{ id }, { ms, starts, attempt, mark, used }]) => {
    const name = `${mark} ${excerpt(id, 30)}`;
    return used ? [[name, formatDuration(ms), String(Math.max(starts, attempt)), ...figures(used)]] : [];
  });
  if (body.length === 0) return [];
  const table = [
    ['  task', 'time', 'attempts', 'tokens', 'cost'],
    ...body,
    ['  total', '', '', ...figures(total)],
  ];
  const stringWidth = require('string-width') as typeof import('string-width');
  const widths = table.reduce(
    (widest, row) => row.map((cell, at) => Math.max(stringWidth(cell), widest[at] ?? 0)),
    [] as number[],
  );
  const pad = (cell: string, at: number): string => {
    const gap = ' '.repeat((widths[at] ?? 0) - stringWidth(cell));
    return at === 0 ? cell + gap : gap + cell;
  };
  return table.map((row) => `  ${row.map(pad).join('  ')}`);
}
