import { CodingAgent, ReviewAgent } from '@openharness/sdk';
import { concat, concatMap, delay, interval, map, mergeMap, of, range, take } from 'rxjs';
import { end, inVirtualTime, narratives, reads, scripted } from '../agents/scripted';

const dollars = (costUsd) => ({ inputTokens: 1, outputTokens: 0, costUsd });
const tokens = (inputTokens) => ({ inputTokens, outputTokens: 0 });

/** Runs tasks of a Coder's and a Reviewer's call, each of which reads a file twice a second. */
function narrate({ tasks = 1, parallel = 1, callSeconds = 5, work, narration }: Record<string, unknown>) {
  const runner = () =>
    concat(
      interval(500).pipe(
        take(Number(callSeconds) * 2),
        map((index) => reads(`f${index}`)),
      ),
      of(end('{"passed":true,"feedback":"Fine"}', { usage: work })),
    );
  const narrator = scripted(() => of(end('Told', { usage: narration })).pipe(delay(100)));
  const { events, error } = inVirtualTime(
    ({ agents: { coder, reviewer }, task }) =>
      range(1, Number(tasks)).pipe(
        mergeMap(
          (id) =>
            coder.execute$('Fix').pipe(
              concatMap(() => reviewer.review$('Fix')),
              task(`T${id}`),
            ),
          Number(parallel),
        ),
      ),
    { agents: { coder: CodingAgent, reviewer: ReviewAgent }, runner, narrator },
  );
  if (error) throw error;
  return { calls: narrator.requests.length, told: narratives(events) };
}

describe('the calls to the Narrator', () => {
  it.each([1, 4])('are three for a task of ten seconds, with %i at a time', (parallel) => {
    expect(narrate({ tasks: 8, parallel, work: dollars(1), narration: dollars(0.001) }).calls).toBe(24);
  });

  // Forty calls of work, of which 3% pays for twelve of the Narrator's.
  it.each([
    ['cost', dollars(0.1), dollars(0.0099)],
    ['tokens, if no cost is reported', tokens(10_000), tokens(990)],
    ['tokens, if the work reports no cost', tokens(10_000), { ...tokens(990), costUsd: 1e-6 }],
    ['tokens, if the Narrator reports no cost', { ...tokens(10_000), costUsd: 100 }, tokens(990)],
  ])('stay within 3%% of the %s, and plain words fill in', (_, work, narration) => {
    const { calls, told } = narrate({ tasks: 20, work, narration });
    expect(calls).toBeGreaterThanOrEqual(11);
    expect(calls).toBeLessThanOrEqual(12);
    expect(told.slice(-40)).toEqual(expect.arrayContaining(['Told', "I'm done: Fine"]));
  });

  it('count against the share while they are in flight', () => {
    const { calls } = narrate({ tasks: 40, parallel: 10, work: dollars(0.1), narration: dollars(0.0099) });
    expect(calls).toBeGreaterThan(10);
    expect(calls).toBeLessThanOrEqual(24);
  });

  it.each([
    ['a cent', dollars(0.003)],
    ['20,000 tokens', tokens(6000)],
  ])('may use %s before any work has reported its usage', (_, narration) => {
    const { told } = narrate({ callSeconds: 95, work: { ...tokens(1e9), costUsd: 100 }, narration });
    expect(told.slice(0, 4)).toEqual(['Told', 'Told', 'Told', expect.stringMatching(/^I'm reading/)]);
    expect(told.at(-1)).toBe('Told');
  });

  it('go on when the work reports no usage to compare them with', () => {
    expect(narrate({ tasks: 5, narration: dollars(0.004) }).calls).toBe(15);
  });
});
