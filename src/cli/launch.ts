import { existsSync } from 'node:fs';
import { relative } from 'node:path';
import { noop, tap } from 'rxjs';
import { listenForCommands } from '../channel/listenForCommands';
import { codeOf, UnresumableError } from '../events/HarnessError';
import type { Command, HarnessEvent } from '../events/HarnessEvent';
import { FolderLock } from '../process/FolderLock';
import { withoutPassword } from '../queue/withoutPassword';
import { type Invocation, Journal } from '../recording/Journal';
import { protectJournals } from '../recording/protectJournals';
import { mayFollowDeletion } from '../recording/RecordingFile';
import { formatAnswerCommand } from '../report';
import type { Sink } from '../sinks/Sink';
import { findUncommittedStart } from '../workspace/RunStore';
import { askInPlace, hasTerminal } from './askInPlace';
import { exportTraces } from './exportTraces';
import { findWorkflow, type HarnessFactory } from './findWorkflow';
import { failOnCrash } from './flow/failOnCrash';
import { outputSink } from './outputSink';
import { reportFailure, reportWaiting, toExitCode } from './reportFailure';
import type { RunFlags } from './runFlags';
import { runOnEnd } from './runOnEnd';
import { say } from './say';
import { untilInterrupted } from './signals';

/** The run that a command goes on with, and any answer that it brings. */
interface Resumed {
  journal: Journal;
  answer?: Command;
}

/**
 * Locks the folder, opens a journal (a new one, or that of `resumed`), runs the command's workflow to its end, and sets
 * the exit code. It rejects only if the input is refused before any work, and then leaves no new journal.
 */
export async function launch(invocation: Invocation<RunFlags>, resumed?: Resumed): Promise<void> {
  const { flags } = invocation;
  const cwd = process.cwd();
  const create = await findWorkflow(invocation);
  let journal = resumed?.journal;
  let refusal: unknown;

  await untilInterrupted(async (signal) => {
    // A question changes nothing, so it may be asked while another run holds the lock.
    const lock = flags.intent === 'read' ? undefined : await FolderLock.take(cwd);
    try {
      // A replay has nothing to resume, and must not take the place of the last run.
      journal ??= flags.replay === undefined ? Journal.create(cwd) : undefined;
      const result = await runToEnd(invocation, create, { journal, lock, resumed, signal });
      reportWaiting(result, journal?.id);
    } catch (error) {
      if (!resumed && toExitCode(error) === 2 && !journal?.hasWorked()) return void (refusal = error);
      reportFailure(error);
      if (journal?.exists()) say(...(await formatAdvice(error, journal, cwd)));
    } finally {
      lock?.release();
    }
  });
  if (refusal === undefined) return journal && runOnEnd(journal, flags, Number(process.exitCode ?? 0));
  journal?.discard();
  throw refusal as Error;
}

async function runToEnd(
  invocation: Invocation<RunFlags>,
  create: HarnessFactory,
  {
    journal,
    lock,
    resumed,
    signal,
  }: { journal?: Journal; lock?: FolderLock; resumed?: Resumed; signal: AbortSignal },
): Promise<unknown> {
  const { flags } = invocation;
  const cwd = process.cwd();
  const stored = { ...invocation, flags: { ...flags, queue: flags.queue && withoutPassword(flags.queue) } };
  journal?.save(stored);
  if (journal) await protectJournals(cwd);

  const harness = create({
    cwd,
    signal,
    record: [journal?.recording, flags.record].filter((path) => path !== undefined),
    resume: resumed?.journal.recording,
    unanswered: journal && (hasTerminal() ? 'wait' : 'park'),
  });
  harness.pipeTo(keepJournalAndLock(stored, journal, lock)).pipeTo(outputSink(invocation, journal?.id));
  if (flags.otel) harness.pipeTo(exportTraces(cwd));
  if (journal && lock) harness.control(listenForCommands(journal.folder, warnUnreachable));
  if (journal && hasTerminal()) harness.control(askInPlace);
  if (resumed?.answer) harness.send(resumed.answer);
  const stopListening = invocation.command === 'flow' ? failOnCrash((error) => harness.abort(error)) : noop;
  return (await harness.run().finally(stopListening)).result;
}

/** `git clean -ffdx` and `rm -r` can delete the journal despite `protectJournals`. The recording restores itself. */
function keepJournalAndLock(stored: Invocation, journal?: Journal, lock?: FolderLock): Sink {
  return tap((event: HarnessEvent) => {
    const isDeleted = mayFollowDeletion(event) && journal?.exists() === false;
    if (isDeleted) journal?.save(stored);
    if (isDeleted || event.topic === 'harness:start') lock?.setRunId(event.metadata.runId);
    if (isDeleted) void protectJournals(process.cwd());
  });
}

function warnUnreachable({ message }: Error): void {
  say(`Commands such as \`harness skip\` cannot reach this run: ${message}`);
}

async function formatAdvice(error: unknown, journal: Journal, cwd: string): Promise<string[]> {
  const { id, recording } = journal;
  const code = codeOf(error) ?? '';
  if (code === 'AWAITING_INPUT')
    return [
      `To look at it: harness view ${id}`,
      ...journal.listOpenQuestions().map((one, _, open) => `To go on: ${formatAnswerCommand(one, open)}`),
    ];
  // An interrupted run cannot look for wiped work, and that may be just why it was interrupted.
  const start = code === 'ABORTED' && (await findUncommittedStart(cwd, id));
  const isUnreadable = ['RECORDING_MISSING', 'RECORDING_DAMAGED', 'RECORDING_VERSION'].includes(code);
  const canResume = !isUnreadable && !(error instanceof UnresumableError) && existsSync(recording);
  return [
    ...(start ? [`To get a file back as the run found it: git restore --source=${start} -- FILE`] : []),
    `The journal is ${relative(cwd, recording)}`,
    `To look at it: harness view ${id}`,
    ...(canResume ? [`To go on: harness resume ${id}`] : []),
  ];
}
