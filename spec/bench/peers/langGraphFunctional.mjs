// With no checkpointer. Its maxConcurrency does not limit tasks.
import { entrypoint, getWriter, task } from '@langchain/langgraph';
import { hear, mapLimited, measure, upTo } from '../measure.mjs';

const addOne = task('addOne', async (value) => value + 1);
const double = task('double', async (value) => 2 * value);
const speak = task('speak', async (n) => {
  const write = getWriter();
  for (let i = 0; i < n; i++) write({ i });
  return n;
});

function runner(body) {
  const main = entrypoint('main', body);
  return async () => {
    let result;
    for await (const [, chunk] of await main.stream({}, { streamMode: ['updates', 'custom'] })) {
      hear();
      result = chunk.main ?? result;
    }
    return result;
  };
}

await measure({
  seq: (n) =>
    runner(async () => {
      let count = 0;
      while (count < n) count = await addOne(count);
      return count;
    }),
  fan: (n) => runner(() => mapLimited(upTo(n), double)),
  emit: (n) => runner(() => speak(n)),
});
