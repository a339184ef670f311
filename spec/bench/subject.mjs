// The floor: a bare Subject, with no scopes, history or cancellation.
import { Subject } from 'rxjs';
import { hear, mapLimited, measure, upTo } from './measure.mjs';

const workflow = (body) => () => {
  const bus = new Subject();
  bus.subscribe(hear);
  const task = async (id, work) => {
    bus.next({ topic: 'start', id });
    const data = await work();
    bus.next({ topic: 'complete', id, data });
    return data;
  };
  return body(task, bus);
};

await measure({
  seq: (n) =>
    workflow(async (task) => {
      let count = 0;
      while (count < n) count = await task(count, async () => count + 1);
      return count;
    }),
  fan: (n) => workflow((task) => mapLimited(upTo(n), (i) => task(i, async () => 2 * i))),
  emit: (n) =>
    workflow((task, bus) =>
      task(0, async () => {
        for (let i = 0; i < n; i++) bus.next({ topic: 'tick', i });
        return n;
      }),
    ),
});
