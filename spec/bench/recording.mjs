// A recording of n calls, written, read, replayed or resumed: node recording.mjs WORKLOAD N
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Agent, defineHarness, readRecording, usage } from '@openharness/sdk';
import { lastValueFrom, of, tap } from 'rxjs';
import { hear, measure } from './measure.mjs';

const file = process.env.BENCH_FILE ?? join(mkdtempSync(join(tmpdir(), 'harness-bench-')), 'run.jsonl');
if (!process.env.BENCH_FILE) {
  process.on('exit', () => rmSync(join(file, '..'), { recursive: true }));
  const args = [process.argv[1], 'record', process.argv[3]];
  if (process.argv[2] !== 'record') execFileSync(process.execPath, args, { env: { BENCH_FILE: file } });
}

const Workflow = defineHarness({
  agents: { agent: Agent },
  history: false,
  async run({ agents, task }, n) {
    for (let i = 0; i < n; i++) await task(`T${i}`, () => agents.agent.ask(`Question ${i}`));
    return n;
  },
});
const running = (options) => (n) => async () =>
  (await Workflow.create(n, options).on('*', hear).run()).result;

await measure({
  record: running({ record: file, runner: () => of({ kind: 'session_end', output: 'An answer.' }) }),
  replay: running({ mode: 'replay', recording: file }),
  resume: running({ resume: file }),
  read: () => async () => (await lastValueFrom(readRecording(file).pipe(tap(hear), usage()))).total.calls,
});
