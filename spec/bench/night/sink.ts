import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { median, times } from '../figures';
import { CLI } from '../project';

const cost = (events) =>
  Number(execFileSync(process.execPath, [join(__dirname, 'slowSink.mjs'), CLI, `${events}`], { env: {} }));

/** Compares the CPU time of 100,000 events and of 10,000. Medians of three, each in a fresh process. */
export async function* sink() {
  const rounds = Array.from({ length: 3 }, () => [cost(10_000), cost(100_000)]);
  const [small, large] = [0, 1].map((at) => median(rounds.map((round) => round[at])));
  yield {
    what: 'CPU for ten times the events into a slow async sink',
    cells: [`${times(large / small)} (${large.toFixed(0)} ms against ${small.toFixed(0)} ms)`],
    target: '12× at most',
    met: large / small <= 12,
  };
}
