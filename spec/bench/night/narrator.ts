import { openHarness } from './contenders';
import { cell, trial } from './trial';

/** Counts the starts of `claude` as the Narrator, while the Coder works for seven seconds and the Reviewer for three. */
export async function* narrator() {
  const { log, fault } = await trial(openHarness, { tasks: 1, narrated: true, env: { BENCH_STREAM: 'yes' } });
  const count = log('calls').filter((agent) => agent === 'Narrator').length;
  yield {
    what: 'Narrator processes for a task of about ten seconds',
    cells: [cell(count, fault)],
    target: '3 at most',
    met: !fault && count <= 3,
  };
}
