import { Agent, conversation, defineHarness } from '@openharness/sdk';
import { catchError, concatMap, EMPTY, map, mergeMap, throwIfEmpty, toArray } from 'rxjs';
import { z } from 'zod';

class Designer extends Agent {}

class Judge extends Agent {
  choose$(problem: string, proposals: string[]) {
    // The schema keeps the choice in range: the Judge is asked again for one that is not.
    const schema = z.object({ best: z.number().int().min(1).max(proposals.length), reason: z.string() });
    const list = proposals.map((proposal, index) => `${index + 1}. ${proposal}`).join('\n');
    return this.ask$(`Which proposal solves this best? ${problem}\n\n${list}`, { schema }).pipe(
      map(({ best, reason }) => ({ proposal: proposals[best - 1], reason })),
    );
  }
}

/** Studies a problem once, makes a proposal for each goal in parallel, and has a judge choose among them. */
export const BestOfN = defineHarness({
  agents: { designer: Designer, judge: Judge },
  run({ agents, task }, { problem, goals }: { problem: string; goals: string[] }) {
    const chat = conversation(agents.designer);
    // Each fork knows the study, and none knows another's proposal.
    const propose$ = (goal: string) =>
      chat
        .fork()
        .ask$(`Propose the ${goal} fix.`)
        .pipe(
          task(goal),
          // The run's events still show the failed task.
          catchError(() => EMPTY),
        );

    return chat.ask$(`Study the code behind this problem: ${problem}`).pipe(
      concatMap(() => goals),
      mergeMap(propose$),
      throwIfEmpty(() => new Error('Every proposal failed.')),
      toArray(),
      concatMap((proposals) => agents.judge.choose$(problem, proposals)),
    );
  },
});
