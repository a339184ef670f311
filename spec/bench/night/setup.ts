import { openHarness } from './contenders';
import { cell, trial } from './trial';

/** Counts the runs of `--setup` and of one `--check`. Each appends to a log outside the project. */
export async function* setup() {
  const flags = ['--setup', 'echo run >> "$HOME/setups"', '--check', 'echo run >> "$HOME/checks"'];
  const { log, fault } = await trial(openHarness, {
    tasks: 16,
    parallel: 4,
    flags,
    env: { BENCH_SECONDS: '2' },
  });
  const [setups, checks] = [log('setups').length, log('checks').length];
  yield {
    what: '`--setup` runs and checks for 16 tasks, 4 at a time',
    cells: [cell(`${setups} and ${checks}`, fault)],
    target: '5 and 26 at most',
    met: !fault && setups > 0 && setups <= 5 && checks > 0 && checks <= 26,
  };
}
