import { callKind } from './callKinds';
import type { Usage } from './RunnerEvent';

/** What some calls used together. Narration counts as tokens and cost, but not as a call. */
export interface Tally {
  inputTokens: number;
  outputTokens: number;
  /** An agent that reports no cost adds nothing here. */
  costUsd: number;
  calls: number;
}

export const NOTHING_USED: Tally = { inputTokens: 0, outputTokens: 0, costUsd: 0, calls: 0 };

/** Adds one call to a tally. */
export function addToTally(tally: Tally, { agent, usage }: { agent: string; usage?: Usage }): Tally {
  return {
    inputTokens: tally.inputTokens + (usage?.inputTokens ?? 0),
    outputTokens: tally.outputTokens + (usage?.outputTokens ?? 0),
    // Rounded far below a cent, so that ten times 0.1 reaches a budget of 1.
    costUsd: Math.round((tally.costUsd + (usage?.costUsd ?? 0)) * 1e12) / 1e12,
    calls: tally.calls + (callKind({ agent }).isCounted ? 1 : 0),
  };
}
