import { defineHarness, inject } from '@openharness/sdk';
import { hear, mapLimited, measure, upTo } from './measure.mjs';

class Store {}
class Worker {}
class Injected {
  constructor(store) {
    this.store = store;
  }
}
// Only an agent with a dependency needs inversify's container.
const isInjected = process.env.BENCH_AGENT === 'injected';
if (isInjected) inject(Store)(Injected, undefined, 0);

function workflow(run) {
  const history = process.env.BENCH_HISTORY !== 'false';
  const Workflow = defineHarness({ agents: { worker: isInjected ? Injected : Worker }, run, history });
  return async () => (await Workflow.create().on('*', hear).run()).result;
}

await measure({
  seq: (n) =>
    workflow(async ({ task }) => {
      let count = 0;
      while (count < n) count = await task(`T${count}`, async () => count + 1);
      return count;
    }),
  fan: (n) => workflow(({ task }) => mapLimited(upTo(n), (i) => task(`T${i}`, async () => 2 * i))),
  emit: (n) =>
    workflow(({ task, emit }) =>
      task('T', async () => {
        for (let i = 0; i < n; i++) emit('tick', { i });
        return n;
      }),
    ),
});
