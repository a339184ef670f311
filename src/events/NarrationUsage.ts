import { callKind } from './callKinds';
import type { Usage } from './RunnerEvent';
import { addToTally, NOTHING_USED, type Tally } from './Tally';

/** What a run has used, split between its work and the narration of that work. */
export interface NarrationUsage {
  work: Tally;
  narration: Tally;
  /** How many of narration's calls have reported their usage, and how many of those their cost too. */
  reported: number;
  priced: number;
}

export const NO_NARRATION: NarrationUsage = {
  work: NOTHING_USED,
  narration: NOTHING_USED,
  reported: 0,
  priced: 0,
};

/** Adds one call that has ended. */
export function addToNarrationUsage(
  used: NarrationUsage,
  end: { agent: string; usage?: Usage },
): NarrationUsage {
  if (callKind(end).isWork) return { ...used, work: addToTally(used.work, end) };
  return {
    work: used.work,
    narration: addToTally(used.narration, end),
    reported: used.reported + Number(end.usage !== undefined),
    priced: used.priced + Number(end.usage?.costUsd !== undefined),
  };
}

/** Both sides in one unit: dollars, unless the work or some narration reports no cost. */
export function inOneUnit({ work, narration, reported, priced }: NarrationUsage): {
  unit: 'cost' | 'tokens';
  work: number;
  narration: number;
} {
  const tokens = ({ inputTokens, outputTokens }: Tally): number => inputTokens + outputTokens;
  const isWorkPriced = work.costUsd > 0 || work.calls === 0;
  return isWorkPriced && priced === reported
    ? { unit: 'cost', work: work.costUsd, narration: narration.costUsd }
    : { unit: 'tokens', work: tokens(work), narration: tokens(narration) };
}
