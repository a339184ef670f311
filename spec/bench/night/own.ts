// A contender's own time for a task, with the tasks run one at a time and an agent that only writes a file.
//
// The time of a task is the slope from a short run to a long one, which leaves out start-up. The same slope for a
// shell loop around the script, with no commit, is then subtracted. So a commit is counted, whoever makes it:
// - Open Harness commits by itself (`--commit`), and so does ralph-tui (`autoCommit`).
// - Ralphy leaves the commit to the agent. In the first row the script runs `git add FILE` and `git commit` for it.
//   In the second row nobody commits for ralphy, and the others' figures are the same as in the first.
import { median, times } from '../figures';
import { openHarness, ralphTui, ralphy } from './contenders';
import { cell, faultOf, trial } from './trial';

const [SHORT, LONG] = [4, 34];
const ROUNDS = 3;

const scriptAlone = {
  name: 'the script alone',
  list: () => 'tasks.txt',
  write: (ids) => ids.map((id) => `${id.slice(1)}\n`).join(''),
  done: /\d+/g,
  command: () => ['sh', '-c', 'while read -r n; do claude -p "Do thing $n"; done < tasks.txt'],
};

export async function* own() {
  const entries = [
    { contender: scriptAlone, commit: false, files: 0 },
    { contender: openHarness },
    { contender: ralphy },
    { contender: ralphy, commit: false },
    { contender: ralphTui },
  ];
  const samples = entries.map(() => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [at, { contender, ...options }] of entries.entries()) {
      const short = await trial(contender, { ...options, tasks: SHORT });
      const long = await trial(contender, { ...options, tasks: LONG });
      samples[at].push({ short: short.ms, long: long.ms, fault: faultOf([short, long]) });
    }
  }
  const slope = (all) =>
    (median(all.map(({ long }) => long)) - median(all.map(({ short }) => short))) / (LONG - SHORT);
  const [ours, withCommit, withoutCommit, tui] = samples
    .slice(1)
    .map((all) => ({ ms: slope(all) - slope(samples[0]), fault: faultOf(all) }));

  yield compare('own time per task, with a commit', ours, [withCommit, tui]);
  yield compare('the same, but with no commit for ralphy', ours, [withoutCommit, tui]);
}

function compare(what, ours, peers) {
  const best = Math.min(...peers.map(({ ms }) => ms));
  // Noise can make a slope negative.
  const ratio = ours.ms > 0 && best > 0 ? ours.ms / best : NaN;
  const show = ({ ms, fault }, more = '') => cell(`${ms.toFixed(0)} ms${more}`, fault);
  return {
    what,
    cells: [show(ours, ratio ? `, ${times(ratio)} the best peer` : ''), ...peers.map((peer) => show(peer))],
    target: '4× the best peer at most',
    met: !faultOf([ours, ...peers]) && ratio <= 4,
  };
}
