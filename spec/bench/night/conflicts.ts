import { CONTENDERS } from './contenders';
import { cell, trial } from './trial';

/** Counts the agent's calls, those that resolve a conflict included. No task names the file that they share. */
export async function* conflicts() {
  for (const parallel of [4, 8]) {
    const results = [];
    for (const contender of CONTENDERS) {
      const env = { BENCH_FILE: 'CHANGELOG', BENCH_SECONDS: '0.5' };
      const { log, fault } = await trial(contender, { tasks: 16, parallel, env });
      results.push({ calls: log('calls').length, fault });
    }
    yield {
      what: `Coder calls for 16 tasks that each append to one file, ${parallel} at a time`,
      cells: results.map(({ calls, fault }) => cell(calls, fault)),
      target: '24 at most, with every line kept once',
      met: !results[0].fault && results[0].calls <= 24,
    };
  }
}
