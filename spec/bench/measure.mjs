// What each contender's process runs: node contender.mjs WORKLOAD N. It prints one line of JSON.
import { deepStrictEqual, ok } from 'node:assert';

export const WIDTH = 16;
export const upTo = (n) => [...Array(n).keys()];

let heard = 0;
/** The live subscriber that every contender must have. */
export const hear = () => void heard++;

/** Maps with at most `WIDTH` at a time, for the contenders that have no limit of their own. */
export async function mapLimited(items, work) {
  const results = [];
  const pending = items.entries();
  const lane = async () => {
    for (const [at, item] of pending) results[at] = await work(item);
  };
  await Promise.all(upTo(WIDTH).map(lane));
  return results;
}

/**
 * Each of `builders` makes a workflow of size n, untimed, and gives the function that runs it.
 * `seq` counts to n in n tasks, `fan` doubles n numbers, `emit` sends n events, and `three` has three tasks.
 */
export async function measure(builders) {
  const [workload, size] = process.argv.slice(2);
  const n = Number(size ?? 1);
  const isRepeated = workload === 'runs' || workload === 'cold';
  const run = isRepeated ? (builders.three?.() ?? builders.seq(3)) : builders[workload](n);

  const began = performance.now();
  let result;
  for (let left = isRepeated ? n : 1; left > 0; left--) result = await run();
  const ms = performance.now() - began;
  const mb = process.resourceUsage().maxRSS / 1024;

  deepStrictEqual(result, isRepeated ? 3 : workload === 'fan' ? upTo(n).map((i) => 2 * i) : n);
  ok(heard >= n, `The subscriber heard only ${heard} events.`);
  console.log(JSON.stringify({ ms, mb }));
}
