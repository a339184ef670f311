import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { copyOfSample } from './copyOfSample';

/** Options for a run in a fresh copy of the sample: a replay, or with `--live [--record FILE]` Claude Code. */
export function sampleOptions(name = 'coding-example.jsonl') {
  const { values } = parseArgs({ options: { live: { type: 'boolean' }, record: { type: 'string' } } });
  const cwd = copyOfSample();
  console.log(`${values.live ? 'Working' : 'Replaying a recording of a scripted stand-in model'} in ${cwd}`);
  const recording = join(__dirname, '..', 'recordings', name);
  return { cwd, recording, record: values.record, mode: values.live ? 'live' : 'replay' } as const;
}
