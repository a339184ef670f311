// Two pipelines over one run: an alert for each task that falls silent, and a cost meter.
import { CodingAgent, defineHarness, forTask, ofType, usage } from '@openharness/sdk';
import { fakeRunner, reply } from '@openharness/sdk/testing';
import { debounceTime, map, mergeMap, takeUntil } from 'rxjs';

const used = { inputTokens: 9000, outputTokens: 400, costUsd: 0.25 };
const harness = defineHarness({
  agents: { coder: CodingAgent },
  runner: fakeRunner({
    Coder: ({ taskId }) => reply('Done', { usage: used, delay: taskId === 'slow' ? 600 : 0 }),
  }),
  async run({ agents, task }) {
    for (const id of ['quick', 'slow']) await task(id, () => agents.coder.execute(id));
  },
}).create();

const stalled$ = harness.events$.pipe(
  ofType('task:start'),
  mergeMap(({ id }) => {
    const own$ = harness.events$.pipe(forTask(id));
    const ended$ = own$.pipe(ofType('task:complete', 'task:failed'));
    return own$.pipe(
      debounceTime(200),
      takeUntil(ended$),
      map(() => id),
    );
  }),
);
stalled$.subscribe((id) => console.log(`${id} has stalled`));

harness.events$.pipe(usage()).subscribe(({ total }) => console.log(`$${total.costUsd.toFixed(2)} so far`));

void harness.run();
