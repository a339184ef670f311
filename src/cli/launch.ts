import { existsSync } from 'node:fs';
import { relative } from 'node:path';
import { tap } from 'rxjs';
import { codeOf, UnresumableError } from '../events/HarnessError';
import type { HarnessEvent } from '../events/HarnessEvent';
import { FolderLock } from '../process/FolderLock';
import { withoutPassword } from '../queue/withoutPassword';
import { type Invocation, Journal } from '../recording/Journal';
import { protectJournals } from '../recording/protectJournals';
import { mayFollowDeletion } from '../recording/RecordingFile';
import { uncommittedStart } from '../workspace/RunStore';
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
    const stored = { ...invocation, flags: { ...invocation.flags, queue: queue && withoutPassword(queue) } };
    const watch = (event: HarnessEvent): void => {
      // `git clean -ffdx` and `rm -r` get past the shield. The recording puts itself back.
      const isDeleted = mayFollowDeletion(event) && journal?.exists() === false;
      if (isDeleted) journal?.save(stored);
      if (isDeleted || event.topic === 'harness:start') lock?.heldBy(event.metadata.runId);
      if (isDeleted) void protectJournals(cwd);
    };
    try {
      // A replay has nothing to resume, and must not take the place of the last run.
      journal = resumed ?? (replay === undefined ? Journal.create(cwd) : undefined);
      journal?.save(stored);
      if (journal) await protectJournals(cwd);
      const recordings = [journal?.recording, record].filter((path) => path !== undefined);
      await harnessOf(invocation, { cwd, signal, record: recordings, resume: resumed?.recording })
        .pipeTo(tap(watch))
        .pipeTo(outputOf(invocation.flags, journal?.id))
        .run();
    } catch (error) {
      reportFailure(error);
      if (!resumed && exitCodeOf(error) === 2 && !journal?.hasWorked()) journal?.discard();
      else if (journal?.exists()) process.stderr.write(await adviceAfter(error, journal, cwd));
    } finally {
      lock?.release();
    }
  });
}

async function adviceAfter(error: unknown, { id, recording }: Journal, cwd: string): Promise<string> {
  // An interrupted run cannot look for wiped work, and that may be just why it was interrupted.
  const start = codeOf(error) === 'ABORTED' && (await uncommittedStart(cwd, id));
  const isUnreadable = ['RECORDING_MISSING', 'RECORDING_DAMAGED', 'RECORDING_VERSION'].includes(
    codeOf(error) ?? '',
  );
  const canResume = !isUnreadable && !(error instanceof UnresumableError) && existsSync(recording);
  return [
    start ? `To get a file back as the run found it: git restore --source=${start} -- FILE\n` : '',
    `The journal is ${relative(cwd, recording)}\n`,
    `To look at it: harness view ${id}\n`,
    canResume ? `To go on: harness resume ${id}\n` : '',
  ].join('');
}
