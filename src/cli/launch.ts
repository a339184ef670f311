import { relative } from 'node:path';
import { tap } from 'rxjs';
import type { HarnessEvent } from '../events/HarnessEvent';
import { withoutPassword } from '../queue/withoutPassword';
import { FolderLock } from '../recording/FolderLock';
import { type Invocation, Journal } from '../recording/Journal';
import { exitCodeOf } from './exitCodeOf';
import { harnessOf } from './harnessOf';
import { outputOf } from './outputOf';
import { reportFailure } from './reportFailure';
import type { RunFlags } from './runFlags';
import { untilInterrupted } from './untilInterrupted';

/** Runs what was typed, alone in this folder and with a journal: a new one, or the one that it resumes. */
export function launch(invocation: Invocation<RunFlags>, resumed?: Journal): Promise<void> {
  const { replay, record, intent, queue } = invocation.flags;
  const cwd = process.cwd();

  return untilInterrupted(async (signal) => {
    // A question changes nothing, so it may be asked while a run is at work.
    const lock = intent === 'read' ? undefined : await FolderLock.take(cwd);
    let journal: Journal | undefined;
    const watch = (event: HarnessEvent): void => {
      if (event.topic === 'harness:start') lock?.heldBy(event.metadata.runId);
    };
    try {
      // A replay has nothing to resume, and must not take the place of the last run.
      journal = resumed ?? (replay === undefined ? Journal.create(cwd) : undefined);
      journal?.save({
        ...invocation,
        flags: { ...invocation.flags, queue: queue && withoutPassword(queue) },
      });
      const recordings = [journal?.recording, record].filter((path) => path !== undefined);
      await harnessOf(invocation, { cwd, signal, record: recordings, resume: resumed?.recording })
        .pipeTo(tap(watch))
        .pipeTo(outputOf(invocation.flags, journal?.id))
        .run();
    } catch (error) {
      reportFailure(error);
      if (!resumed && exitCodeOf(error) === 2 && !journal?.hasWorked()) journal?.discard();
      else if (journal) {
        const path = relative(cwd, journal.recording);
        process.stderr.write(
          `The journal is ${path}\nTo look at it: harness view ${journal.id}\nTo go on: harness resume ${journal.id}\n`,
        );
      }
    } finally {
      lock?.release();
    }
  });
}
