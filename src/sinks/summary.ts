import {
  concatMap,
  connect,
  count,
  defer,
  filter,
  forkJoin,
  map,
  type Observable,
  type OperatorFunction,
  reduce,
  startWith,
  toArray,
} from 'rxjs';
import { codeOf } from '../events/HarnessError';
import type { HarnessEvent } from '../events/HarnessEvent';
import { NOTHING_USED, type Tally } from '../events/Tally';
import { ofType } from '../operators/ofType';
import { progress } from '../operators/progress';
import { spans } from '../operators/spans';
import { usage, type UsageReport } from '../operators/usage';
import { cost, duration, tokens } from './figures';
import { excerpt } from './printable';

export const RULE = `\n${'═'.repeat(50)}`;

type Rows = Map<string, { ms: number; passed: boolean }>;

/** When the run ends: time, attempts, tokens and cost for each task that made a call, then the count. */
export function summary(): OperatorFunction<HarnessEvent, string> {
  return connect((events$) =>
    forkJoin({
      tasks: events$.pipe(progress()),
      rejected: events$.pipe(
        ofType('task:complete'),
        count(({ data }) => isRejection(data)),
      ),
      stopped: events$.pipe(
        ofType('task:failed'),
        count(
          ({ cancelled, error }) =>
            codeOf(error) === 'BUDGET_REACHED' || (cancelled === true && codeOf(error) === 'ABORTED'),
        ),
      ),
      rows: rowsOf(events$),
      attempts: attemptsOf(events$),
      warnings: events$.pipe(
        ofType('harness:status'),
        filter(({ metadata }) => metadata.importance === 'critical'),
        map(({ message }) => `  ! ${message}`),
        toArray(),
      ),
      used: events$.pipe(usage(), startWith({ total: NOTHING_USED, tasks: {} })),
    }).pipe(
      filter(({ tasks }) => tasks.total > 0),
      concatMap(
        ({ tasks: { total, completed, failed }, rejected, stopped, rows, attempts, used, warnings }) => {
          const left = total - completed - failed;
          const verdict = [
            `${completed - rejected}/${total} passed`,
            `${Math.max(0, failed - stopped) + rejected} failed`,
            stopped > 0 && `${Math.min(stopped, failed)} stopped`,
            left > 0 && `${left} not run`,
          ];
          return [
            RULE,
            ...tableOf(rows, attempts, used),
            ...warnings,
            `  Summary: ${verdict.filter(Boolean).join(', ')}`,
          ];
        },
      ),
    ),
  );
}

/** A task can complete with a review that did not pass. */
export function isRejection(data: unknown): boolean {
  return (data as { passed?: unknown } | null | undefined)?.passed === false;
}

function rowsOf(events$: Observable<HarnessEvent>): Observable<Rows> {
  return defer(() =>
    events$.pipe(
      spans(),
      reduce((rows, { kind, taskId = '', duration, outcome, data }) => {
        const row = rows.get(taskId);
        if (kind === 'call' && taskId && !row) rows.set(taskId, { ms: 0, passed: false });
        if (kind === 'task' && row)
          rows.set(taskId, { ms: row.ms + duration, passed: outcome === 'complete' && !isRejection(data) });
        return rows;
      }, new Map() as Rows),
    ),
  );
}

function attemptsOf(events$: Observable<HarnessEvent>): Observable<Map<string, number>> {
  return defer(() =>
    events$.pipe(
      ofType('harness:status'),
      reduce(
        (attempts, { attempt, metadata: { taskId } }) =>
          attempt && taskId ? attempts.set(taskId, attempt) : attempts,
        new Map<string, number>(),
      ),
    ),
  );
}

function tableOf(rows: Rows, attempts: Map<string, number>, { total, tasks }: UsageReport): string[] {
  if (rows.size === 0) return [];
  const used = (tally: Tally = NOTHING_USED): string[] => [tokens(tally), cost(tally) || '-'];
  const table = [
    ['  task', 'time', 'attempts', 'tokens', 'cost'],
    ...[...rows].map(([id, { ms, passed }]) => [
      `${passed ? '●' : '✗'} ${excerpt(id, 30)}`,
      duration(ms),
      String(attempts.get(id) ?? 1),
      ...used(tasks[id]),
    ]),
    ['  total', '', '', ...used(total)],
  ];
  const widths = table.reduce(
    (widest, row) => row.map((cell, at) => Math.max(cell.length, widest[at] ?? 0)),
    [] as number[],
  );
  const pad = (cell: string, at: number): string =>
    at === 0 ? cell.padEnd(widths[at] ?? 0) : cell.padStart(widths[at] ?? 0);
  return table.map((row) => `  ${row.map(pad).join('  ')}`);
}
