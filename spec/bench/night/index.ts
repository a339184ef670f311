// What a night's run costs in calls, time and disk, beside two other task runners.
// With BENCH_VERBOSE set, the output of a run whose work is wrong goes to stderr.
import { row, table } from '../figures';
import { conflicts } from './conflicts';
import { CONTENDERS } from './contenders';
import { narrator } from './narrator';
import { own } from './own';
import { parallel } from './parallel';
import { processes } from './processes';
import { journal, resume } from './resumes';
import { setup } from './setup';
import { sink } from './sink';
import { slots } from './slots';

/** Each yields rows: `what`, `cells` in the order of the contenders, and any `target` and whether it is `met`. */
const MEASURES = [conflicts, setup, narrator, own, processes, parallel, slots, journal, sink, resume];

export const NIGHT_PARTS = ['night', ...MEASURES.map(({ name }) => `night:${name}`)];

/** Prints the rows that `wanted` names. `night` names all but `night:resume`, whose run takes minutes to build. */
export async function night(wanted) {
  const measures = MEASURES.filter(
    (measure) => wanted.includes(`night:${measure.name}`) || (wanted.includes('night') && measure !== resume),
  );
  if (measures.length > 0) table('what', ...CONTENDERS.map(({ name }) => name), 'target', 'met');
  const print = ({ what, cells, target = '', met = false }) =>
    row(what, ...CONTENDERS.map((_, at) => cells[at] ?? ''), target, target && (met ? 'yes' : 'no'));
  for (const measure of measures) {
    try {
      for await (const result of measure()) print(result);
    } catch (error) {
      print({ what: `\`night:${measure.name}\``, cells: [`FAILED: ${error.message.split('\n')[0]}`] });
      process.exitCode = 1;
    }
  }
}
