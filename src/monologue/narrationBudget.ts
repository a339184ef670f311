import { combineLatest, filter, map, scan, startWith } from 'rxjs';
import { callKind } from '../events/callKinds';
import { addToNarrationUsage, inOneUnit, type NarrationUsage, NO_NARRATION } from '../events/NarrationUsage';
import { ofType } from '../operators/ofType';
import type { Run } from '../scope/Run';

/** The most that narration may use, as a share of what the work has used. */
const MAX_SHARE = 0.03;
/** What narration may use before any work has ended, since a call reports its usage only then. */
const ADVANCE = { cost: 0.01, tokens: 20_000 };

/** The key of whether a run can afford one more call to the Narrator. It follows the run from its first use. */
export function narrationBudgetKey(run: Run): { readonly allowsCall: boolean } {
  const budget = { allowsCall: true };
  const used$ = run.bus.events$.pipe(
    ofType('agent:session_end'),
    // A call that was cut off says nothing of whether its agent reports usage.
    filter(({ error, usage }) => !error || usage !== undefined),
    scan(addToNarrationUsage, NO_NARRATION),
  );
  const started$ = run.bus.events$.pipe(
    ofType('agent:session_start'),
    filter((start) => !callKind(start).isWork),
    map((_, index) => index + 1),
    startWith(0),
  );
  run.root.enter(() =>
    combineLatest([used$, started$], fitsOneMore).subscribe((fits) => (budget.allowsCall = fits)),
  );
  return budget;
}

function fitsOneMore(used: NarrationUsage, started: number): boolean {
  const { unit, work, narration } = inOneUnit(used);
  if (narration === 0) return true;
  // The next call, those in flight and those that were cut off each count as an average one.
  const expected = (narration / used.reported) * (started + 1);
  if (used.work.calls === 0) return expected <= ADVANCE[unit];
  // Work that reports no usage at all gives nothing to take a share of.
  return work === 0 || expected <= work * MAX_SHARE;
}
