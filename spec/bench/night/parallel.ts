import { median, seconds, times } from '../figures';
import { CONTENDERS, openHarness } from './contenders';
import { cell, faultOf, trial } from './trial';

const ROUNDS = 3;

/** Times whole runs, start-up included. The serial run is mostly sleep, so it is made only once. */
export async function* parallel() {
  const workload = { tasks: 16, env: { BENCH_SECONDS: '2' } };
  const samples = CONTENDERS.map(() => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [at, contender] of CONTENDERS.entries())
      samples[at].push(await trial(contender, { ...workload, parallel: 4 }));
  }
  const results = samples.map((all) => ({ ms: median(all.map(({ ms }) => ms)), fault: faultOf(all) }));
  const [ours, ...peers] = results;
  yield {
    what: '16 two-second tasks, 4 at a time, with commits (the limit is 8 s)',
    cells: results.map(({ ms, fault }) => cell(seconds(ms), fault)),
    target: 'faster than every peer',
    met: !faultOf(results) && peers.every(({ ms }) => ours.ms < ms),
  };

  const serial = await trial(openHarness, workload);
  const [ratio, fault] = [serial.ms / ours.ms, faultOf([ours, serial])];
  yield {
    what: 'the same, against a serial run',
    cells: [cell(`${times(ratio)} (serial: ${seconds(serial.ms)})`, fault)],
    target: '3.6×',
    met: !fault && ratio >= 3.6,
  };
}
