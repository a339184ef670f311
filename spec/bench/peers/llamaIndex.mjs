import { createWorkflow, workflowEvent } from '@llamaindex/workflow-core';
import { hear, measure, upTo, WIDTH } from '../measure.mjs';

const [begin, second, third, doubled, tick, end] = upTo(6).map(() => workflowEvent());

function runner(...handlers) {
  const workflow = createWorkflow();
  for (const [event, handler] of handlers) workflow.handle([event], handler);
  return async () => {
    const context = workflow.createContext();
    context.sendEvent(begin.with(0));
    for await (const event of context.stream) {
      hear();
      if (end.include(event)) return event.data;
    }
  };
}
const addOne =
  (next) =>
  async (_, { data }) =>
    next(data + 1).with(data + 1);

await measure({
  seq: (n) => runner([begin, addOne((count) => (count < n ? begin : end))]),
  three: () =>
    runner([begin, addOne(() => second)], [second, addOne(() => third)], [third, addOne(() => end)]),
  // It has no limit on concurrency, so each task that ends starts the next.
  fan(n) {
    const results = [];
    let [started, ended] = [0, 0];
    const next = () => (started < n ? second.with(started++) : undefined);
    const gather = (_, { data }) => {
      results[data / 2] = data;
      return ++ended === n ? end.with(results) : next();
    };
    return runner(
      [begin, async ({ sendEvent }) => upTo(Math.min(WIDTH, n)).forEach(() => sendEvent(next()))],
      [second, async (_, { data }) => doubled.with(2 * data)],
      [doubled, gather],
    );
  },
  emit(n) {
    const speak = async ({ sendEvent }) => {
      for (let i = 0; i < n; i++) sendEvent(tick.with({ i }));
      return end.with(n);
    };
    return runner([begin, speak]);
  },
});
