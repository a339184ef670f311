import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { lastValueFrom, tap } from 'rxjs';
import { toError } from '../events/HarnessError';
import { runProcess } from '../process/runProcess';
import type { Journal } from '../recording/Journal';
import { formatReport, readOutcome } from '../report';
import type { RunFlags } from './runFlags';
import { say } from './say';
import { untilInterrupted } from './signals';

/** Writes the report of a run that has ended, and runs `--on-end`. Whatever happens here, the exit code stays the run's. */
export async function runOnEnd(
  journal: Journal,
  { onEnd, timeout }: RunFlags,
  exitCode: number,
): Promise<void> {
  if (onEnd === undefined) return;
  const report = join(journal.folder, 'report.md');
  let outcome = exitCode === 0 ? 'complete' : 'failed';
  try {
    outcome = readOutcome(journal);
    writeFileSync(report, await formatReport(journal));
  } catch (error) {
    // On a full disk, the user needs the notice all the more.
    say(`Cannot write the report: ${toError(error).message}`);
  }
  const env = {
    ...process.env,
    HARNESS_OUTCOME: outcome,
    HARNESS_EXIT_CODE: String(exitCode),
    HARNESS_REPORT: report,
    HARNESS_RUN: journal.id,
  };
  const command = { file: '/bin/sh', args: ['-c', onEnd], cwd: process.cwd(), env, timeoutMs: timeout };
  // The run's own signal may have been aborted. A further Ctrl-C stops this command.
  const end = await untilInterrupted((signal) =>
    // Stdout is the run's alone, for the sake of `--json`.
    lastValueFrom(
      runProcess({ ...command, signal }).pipe(
        tap((event) => event.kind !== 'exit' && process.stderr.write(event.data)),
      ),
    ),
  ).catch((error: unknown) => say(`Cannot start the command of --on-end: ${toError(error).message}`));
  if (end?.kind !== 'exit' || end.code === 0) return;
  const how = end.stopped === 'timeout' ? 'timed out' : `ended with ${end.signal ?? `exit code ${end.code}`}`;
  say(`The command of --on-end ${how}.`);
}
