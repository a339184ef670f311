import { existsSync } from 'node:fs';
import { relative } from 'node:path';
import { concatMap, map, merge, tap } from 'rxjs';
import { listenForCommands } from '../channel/listenForCommands';
import { codeOf, HarnessError, UnresumableError } from '../events/HarnessError';
import type { HarnessEvent } from '../events/HarnessEvent';
import type { Control } from '../harness/Harness';
import { ofType } from '../operators/ofType';
import { FolderLock } from '../process/FolderLock';
import { withoutPassword } from '../queue/withoutPassword';
import { serializeEvent } from '../recording/format';
import { type Invocation, Journal } from '../recording/Journal';
import { protectJournals } from '../recording/protectJournals';
import { mayFollowDeletion } from '../recording/RecordingFile';
import { consoleSink } from '../sinks/consoleSink';
import { printable } from '../sinks/printable';
import type { Sink } from '../sinks/Sink';
import { writeTo } from '../sinks/writeTo';
import type { TasksDone } from '../board/CodingInput';
import { codingWorkflow } from '../workflows/codingWorkflow';
import type { Proposal } from '../request/RequestInput';
import { requestWorkflow } from '../request/requestWorkflow';
import { findUncommittedStart } from '../workspace/RunStore';
import { askApproval } from './dialogue';
import { reportFailure, reportWaiting, toExitCode } from './reportFailure';
import type { RunFlags } from './runFlags';
import { untilInterrupted } from './signals';
import { type Options, toOptions, toSettings } from './toOptions';

interface Runnable {
  pipeTo(sink: Sink): Runnable;
  control(control: Control): Runnable;
  run(): Promise<{ result: unknown }>;
}

/** Locks the folder, opens a journal (a new one, or `resumed`), and runs the command's workflow to its end. */
export function launch(invocation: Invocation<RunFlags>, resumed?: Journal): Promise<void> {
  const { replay, record, intent, queue } = invocation.flags;
  const cwd = process.cwd();

  return untilInterrupted(async (signal) => {
    // A question changes nothing, so it may be asked while another run holds the lock.
    const lock = intent === 'read' ? undefined : await FolderLock.take(cwd);
    let journal: Journal | undefined;
    const stored = { ...invocation, flags: { ...invocation.flags, queue: queue && withoutPassword(queue) } };
    const keepJournalAndLock = (event: HarnessEvent): void => {
      // `git clean -ffdx` and `rm -r` can delete the journal despite `protectJournals`. The recording restores itself.
      const isDeleted = mayFollowDeletion(event) && journal?.exists() === false;
      if (isDeleted) journal?.save(stored);
      if (isDeleted || event.topic === 'harness:start') lock?.setRunId(event.metadata.runId);
      if (isDeleted) void protectJournals(cwd);
    };
    try {
      // A replay has nothing to resume, and must not take the place of the last run.
      journal = resumed ?? (replay === undefined ? Journal.create(cwd) : undefined);
      journal?.save(stored);
      if (journal) await protectJournals(cwd);
      const recordings = [journal?.recording, record].filter((path) => path !== undefined);
      const { result } = await createHarness(invocation, {
        cwd,
        signal,
        record: recordings,
        resume: resumed?.recording,
      })
        .pipeTo(tap(keepJournalAndLock))
        .pipeTo(createOutputSink(invocation.flags, journal?.id))
        .control(journal && intent !== 'read' ? listenForCommands(journal.folder, warnUnreachable) : () => [])
        .run();
      reportWaiting((result as Partial<TasksDone>).waiting, journal?.id);
    } catch (error) {
      reportFailure(error);
      if (!resumed && toExitCode(error) === 2 && !journal?.hasWorked()) journal?.discard();
      else if (journal?.exists()) process.stderr.write(await formatAdvice(error, journal, cwd));
    } finally {
      lock?.release();
    }
  });
}

function warnUnreachable({ message }: Error): void {
  process.stderr.write(
    `${printable(`Commands such as \`harness skip\` cannot reach this run: ${message}`)}\n`,
  );
}

function createHarness({ command, argument, flags }: Invocation<RunFlags>, runOptions: Options): Runnable {
  const options = { ...toOptions(flags), ...runOptions };
  const settings = toSettings(flags);
  if (command === 'run') return codingWorkflow.create({ tasksPath: argument, ...settings }, options);
  if (command === 'ask') {
    const stream = flags.json ? process.stderr : process.stdout;
    const approve = flags.yes ?? ((proposal: Proposal) => askApproval(proposal, stream));
    return requestWorkflow.create({ request: argument, intent: flags.intent, approve, ...settings }, options);
  }
  const message = `This release has no command "${command}". Upgrade @openharness/sdk.`;
  throw new HarnessError('RECORDING_VERSION', message);
}

/** What a run prints. For a question, stdout holds the answer alone. */
function createOutputSink({ json, verbose, intent }: RunFlags, journalId?: string): Sink {
  if (json) return (events$) => events$.pipe(map(serializeEvent), writeTo(process.stdout));
  const isQuestion = intent === 'read';
  const hint = (): string => `To watch it in a browser: harness view ${journalId}\n`;
  const hintSink: Sink = (events$) =>
    events$.pipe(ofType('harness:start'), map(hint), writeTo(process.stdout));
  const progress = consoleSink({ verbose, stream: isQuestion ? process.stderr : process.stdout });
  const sinks = [...(journalId && !isQuestion ? [hintSink] : []), progress, answerSink];
  return (events$) => merge(...sinks.map((sink) => sink(events$)));
}

const answerSink: Sink = (events$) =>
  events$.pipe(
    ofType('harness:complete'),
    concatMap(({ result }) => {
      const text = (result as { answer?: string } | undefined)?.answer;
      return text === undefined ? [] : [`${printable(text).trim()}\n`];
    }),
    writeTo(process.stdout),
  );

async function formatAdvice(error: unknown, { id, recording }: Journal, cwd: string): Promise<string> {
  const code = codeOf(error) ?? '';
  // An interrupted run cannot look for wiped work, and that may be just why it was interrupted.
  const start = code === 'ABORTED' && (await findUncommittedStart(cwd, id));
  const isUnreadable = ['RECORDING_MISSING', 'RECORDING_DAMAGED', 'RECORDING_VERSION'].includes(code);
  const canResume = !isUnreadable && !(error instanceof UnresumableError) && existsSync(recording);
  return [
    start ? `To get a file back as the run found it: git restore --source=${start} -- FILE\n` : '',
    `The journal is ${relative(cwd, recording)}\n`,
    `To look at it: harness view ${id}\n`,
    canResume ? `To go on: harness resume ${id}\n` : '',
  ].join('');
}
