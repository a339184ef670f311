import { concatMap, connect, forkJoin, type OperatorFunction, reduce } from 'rxjs';
import type { HarnessEvent, TaskState } from '../events/HarnessEvent';
import { addToNarrationUsage, inOneUnit, type NarrationUsage, NO_NARRATION } from '../events/NarrationUsage';
import type { Tally } from '../events/Tally';
import { ofType } from '../operators/ofType';
import { alignColumns } from './alignColumns';
import { formatCost, formatDuration, formatTokens } from './figures';
import { formatCounts } from './overview/counts';
import type { RunOverview } from './overview/RunOverview';
import { withOverview } from './overview/withOverview';
import { excerpt } from './printable';

export const RULE = `\n${'═'.repeat(50)}`;

const MARKS: Partial<Record<TaskState, string>> = { passed: '●', failed: '✗' };

/** When the run ends: time, attempts, tokens and cost for each task that made a call, then the totals and narration's share. */
export function summary(): OperatorFunction<HarnessEvent, string> {
  return connect((events$) =>
    forkJoin({
      last: events$.pipe(withOverview()),
      narration: events$.pipe(ofType('agent:session_end'), reduce(addToNarrationUsage, NO_NARRATION)),
    }).pipe(
      concatMap(({ last: { run }, narration }) => {
        // A recording that ends with no closing event is that of a killed run.
        run.markDead();
        const { closing, counts, warnings } = run;
        const isParked = closing?.topic === 'harness:error' && closing.code === 'AWAITING_INPUT';
        const parked = isParked
          ? [
              `  ? The run waits for an answer to ${excerpt(run.questions.map(({ id }) => JSON.stringify(id)).join(', '), 1000)}.`,
            ]
          : [];
        if (counts.total === 0) return parked;
        return [
          RULE,
          ...formatTable(run),
          ...formatNarration(narration),
          ...warnings.map((message) => `  ! ${message}`),
          ...parked,
          `  Summary: ${formatCounts(counts)}`,
        ];
      }),
    ),
  );
}

function formatNarration(used: NarrationUsage): string[] {
  const { unit, work, narration } = inOneUnit(used);
  if (narration === 0) return [];
  const amount = unit === 'cost' ? formatCost(used.narration) : `${formatTokens(used.narration)} tokens`;
  const share = `, ${((100 * narration) / (work + narration)).toFixed(1)}% of the ${unit}`;
  return [`  Narration: ${amount}${work > 0 ? share : ''}`];
}

function formatTable({ tasks, used: total }: RunOverview): string[] {
  const figures = (used: Tally): string[] => [formatTokens(used), formatCost(used) || '-'];
  const body = tasks
    .filter(({ used }) => used.calls > 0)
    .map(({ id, state, ms, attempts, used }) => [
      `${MARKS[state] ?? '–'} ${excerpt(id, 30)}`,
      formatDuration(ms),
      String(attempts),
      ...figures(used),
    ]);
  if (body.length === 0) return [];
  const table = [
    ['  task', 'time', 'attempts', 'tokens', 'cost'],
    ...body,
    ['  total', '', '', ...figures(total)],
  ];
  return alignColumns(table, (column) => column > 0).map((line) => `  ${line}`);
}
