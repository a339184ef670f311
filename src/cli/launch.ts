import { relative } from 'node:path';
import { map } from 'rxjs';
import type { Sink } from '../events/Sink';
import { writeTo } from '../events/writeTo';
import { FolderLock } from '../recording/FolderLock';
import { lineOf } from '../recording/format';
import { type Invocation, Journal } from '../recording/Journal';
import { consoleSink } from '../sinks/consoleSink';
import { exitCodeOf } from './exitCodeOf';
import { harnessOf } from './harnessOf';
import { reportFailure } from './reportFailure';
import type { RunFlags } from './runFlags';
import { untilInterrupted } from './untilInterrupted';

const jsonLines: Sink = (events$) => events$.pipe(map(lineOf), writeTo(process.stdout));

/** Runs what was typed, alone in this folder and with a journal: a new one, or the one that it resumes. */
export function launch(invocation: Invocation<RunFlags>, resumed?: Journal): Promise<void> {
  const { json, verbose, replay, record } = invocation.flags;
  const cwd = process.cwd();

  return untilInterrupted(async (signal) => {
    const lock = await FolderLock.take(cwd);
    let journal: Journal | undefined;
    let hasWorked = false;
    try {
      // A replay has nothing to resume, and must not take the place of the last run.
      journal = resumed ?? (replay === undefined ? Journal.create(cwd) : undefined);
      journal?.save(invocation);
      const recordings = [journal?.recording, record].filter((path) => path !== undefined);
      await harnessOf(invocation, { cwd, signal, record: recordings, resume: resumed?.recording })
        .on('harness:start', ({ metadata }) => lock.heldBy(metadata.runId))
        .on('agent:session_end', ({ error }) => (hasWorked ||= !error))
        .pipeTo(json ? jsonLines : consoleSink({ verbose }))
        .run();
    } catch (error) {
      reportFailure(error);
      if (!resumed && !hasWorked && exitCodeOf(error) === 2) journal?.discard();
      else if (journal) {
        const path = relative(cwd, journal.recording);
        process.stderr.write(`The journal is ${path}\nTo go on: harness resume ${journal.id}\n`);
      }
    } finally {
      lock.release();
    }
  });
}
