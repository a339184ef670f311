import { createHash } from 'node:crypto';
import { basename, join, resolve } from 'node:path';
import { codeOf, HarnessError, toError } from '../events/HarnessError';
import type { RunnerEvent, SessionEnd } from '../events/RunnerEvent';
import { applyPatch } from '../git/applyPatch';
import { currentConfinement } from '../process/confinement';
import { pathWithin } from '../process/paths';
import { type AgentRequest, mayEdit } from '../runners/Runner';
import { BACKGROUND_TIMEOUT_MS, type CallLimits } from '../runners/timeToStop';
import { status } from '../scope/publish';
import type { Scope } from '../scope/Scope';
import { resumedRunIds } from '../steps/Recording';
import { patchRoot } from '../workspace/captureChanges';
import { portableDenyRules } from '../workspace/claudeSettings';
import { saveChanges, savePatch } from '../workspace/savePatch';
import type { EndMessage, Entry, WorkerMessage } from './Channel';
import type { Connection, Coordinator } from './Coordinator';
import { CONFINED_JOB_VERSION, type Job, JOB_FORMAT, JOB_VERSION, type JobFiles } from './Job';
import { Submission } from './Submission';
import { Watchdog } from './Watchdog';

/** An agent gets five seconds between SIGTERM and SIGKILL, after its worker has seen the request to stop. */
const STOP_MS = 7000;
const MAX_SUBMISSIONS = 3;
const NO_RESULT = 'A worker ended a call with no result.';
const FORWARDED_EVENTS = ['thinking', 'text', 'tool_call', 'tool_progress', 'tool_result'];

/** One call that a worker does: submits it or finds it again, follows it, and applies its patch. */
export class RemoteCall {
  private readonly workspace: string;
  readonly watchdog: Watchdog;
  private submission?: Submission;
  private tree?: string;
  private remoteDir?: string;
  private isOver = false;

  constructor(
    private readonly coordinator: Coordinator,
    private readonly scope: Scope,
    private readonly request: AgentRequest,
    private readonly options: CallLimits & { patienceMs: number },
    private readonly emit: (event: RunnerEvent) => void,
  ) {
    this.workspace = patchRoot(scope, request.cwd);
    this.watchdog = new Watchdog(coordinator.server, options.patienceMs, coordinator.reportFault);
  }

  async run(): Promise<SessionEnd> {
    const connection = await this.coordinator.connection();
    const { patch, unconfirmed, result, error } = await this.submitAndFollow(connection);
    this.isOver = true;
    if (patch && mayEdit(this.request)) await this.apply(patch);
    if (unconfirmed) await saveChanges(async () => unconfirmed);
    if (typeof result?.output === 'string') return { ...withWorkerAdvice(result), kind: 'session_end' };

    const { code = 'AGENT_NO_RESULT', message = NO_RESULT, until, usage } = error ?? {};
    const details = { ...(until && { until: new Date(until) }), ...(usage && { usage }) };
    throw new HarnessError(code, message, details);
  }

  /** Stops the agent, if it is still running, and removes the job from Redis. */
  clear(): Promise<unknown> {
    const { submission, isOver } = this;
    const deadline = Date.now() + STOP_MS;
    const clearing = async (): Promise<void> => {
      // A full Redis refuses the request to stop. Removal makes room, and stops the agent too.
      if (!isOver) await submission?.stop(deadline).catch(() => undefined);
      await submission?.remove();
    };
    return this.coordinator.trackCleanup(clearing(), this.watchdog.isSilent ? 0 : STOP_MS + 1000);
  }

  private async submitAndFollow(connection: Connection): Promise<EndMessage> {
    const { run } = this.scope;
    const { callId, input, prompt } = this.request;
    const firstRunId = resumedRunIds(run)[0];
    const hash = createHash('sha256').update(JSON.stringify([firstRunId ?? run.id, callId, input ?? prompt]));
    const key = `harness:call:${hash.digest('hex')}`;

    if (firstRunId) this.submission = await this.watchdog.guard(() => Submission.find(connection, key));
    if (this.submission)
      status(`The ${this.request.agent}'s call is still with its worker, and is taken up from there.`);
    for (let count = 1; count <= MAX_SUBMISSIONS; count++) {
      if (!this.submission) {
        const job = await this.createJob();
        await this.watchdog.guard(() => (this.submission = new Submission(connection, key)).submit(job));
      }
      const submission = this.submission as Submission;
      const end = await this.follow(submission);
      if (end) return end;
      await this.watchdog.guard(() => submission.remove());
      this.submission = undefined;
    }
    const message = `${MAX_SUBMISSIONS} workers in turn gave up waiting for the files. Check the network and the load here.`;
    throw new HarnessError('QUEUE_JOB_LOST', message);
  }

  private async createJob(): Promise<Job> {
    // A session stays on the machine that made it, so a worker goes by the prompt, which holds the whole conversation.
    const { cwd, signal, input, conversation, deltas, ...asked } = this.request;
    const request = { ...asked, model: asked.model || undefined, maxCostUsd: finite(asked.maxCostUsd) };
    const { timeoutMs, idleTimeoutMs, backgroundTimeoutMs = BACKGROUND_TIMEOUT_MS } = this.options;
    return {
      format: JOB_FORMAT,
      version: this.scope.enter(currentConfinement) ? CONFINED_JOB_VERSION : JOB_VERSION,
      request,
      files: request.access === 'none' ? undefined : await this.snapshotFiles(),
      timeoutMs: finite(timeoutMs),
      idleTimeoutMs: finite(idleTimeoutMs),
      backgroundTimeoutMs: finite(backgroundTimeoutMs),
    };
  }

  private async snapshotFiles(): Promise<JobFiles> {
    const { repository, folder, snapshots } = await this.coordinator.openFolder(this.workspace, this.scope);
    const cwd = resolve(this.scope.run.cwd, this.request.cwd);
    const inner = pathWithin(this.workspace, cwd);
    const place = { top: snapshots.git.workTree, commonDir: repository.commonDir };
    return {
      tree: (this.tree = await snapshots.withLargeFiles(await snapshots.take())),
      objectFormat: repository.objectFormat as JobFiles['objectFormat'],
      name: basename(repository.top),
      workspace: folder,
      origin: this.workspace,
      cwd: inner ? join(folder, inner) : folder,
      denyRules: portableDenyRules(place, cwd),
    };
  }

  /** Returns `undefined` when the job must be submitted again. */
  private async follow(submission: Submission): Promise<EndMessage | undefined> {
    const reader = this.coordinator.server.connect();
    try {
      for (;;) {
        const { entries, hasWorker } = await this.watchdog.guard(() => submission.poll(reader));
        this.watchdog.watchWorkers(hasWorker);
        for (const entry of entries) {
          const message = this.parseMessage(entry);
          if (message.kind === 'end') return message;
          if (message.kind === 'abandoned') return undefined;
          // A resumed run reads old requests too, which were answered long ago.
          if (message.kind !== 'wants') this.forward(message, entry.attempt);
          else if (entry === entries.at(-1)) await this.sendFiles(submission, entry.attempt, message.has);
        }
      }
    } finally {
      reader.disconnect();
    }
  }

  // Replaces the worker's paths with ours, so that narration and the next agent can use them.
  private parseMessage({ json }: Entry): WorkerMessage {
    const message = JSON.parse(json) as WorkerMessage;
    if (!this.remoteDir || (message.kind !== 'event' && message.kind !== 'end')) return message;
    const escape = (dir: string): string => JSON.stringify(dir).slice(1, -1);
    const [theirs, ours] = [escape(this.remoteDir), escape(this.workspace)];
    const local = <T>(value: T): T =>
      value && (JSON.parse(JSON.stringify(value).replaceAll(theirs, () => ours)) as T);
    return message.kind === 'event' ? local(message) : { ...message, result: local(message.result) };
  }

  private forward(message: WorkerMessage, attempt: number): void {
    if (message.kind === 'ready') this.remoteDir = message.dir;
    if (message.kind === 'status') status(message.message, { importance: message.importance });
    if (message.kind === 'event' && FORWARDED_EVENTS.includes(message.event.kind)) this.emit(message.event);
    if (message.kind === 'taken' && attempt > 1) {
      status(`The ${this.request.agent}'s worker was lost, so ${message.worker} starts the call afresh.`);
    }
  }

  private async sendFiles(submission: Submission, attempt: number, has: string[]): Promise<void> {
    const { snapshots } = await this.coordinator.openFolder(this.workspace, this.scope);
    // A resumed run makes the job's snapshot again, in case `git gc` has removed it.
    if (!this.tree) await snapshots.take();
    const tree = (this.tree ??= await this.watchdog.guard(() => submission.tree()));
    const known = has.filter((id) => /^[\da-f]+$/.test(id));
    await submission.channel.sendFiles(
      attempt,
      () => snapshots.pack(tree, known),
      (write) => this.watchdog.guard(write),
    );
  }

  private async apply(patch: string): Promise<void> {
    await this.coordinator.patchMutex
      .runExclusive(() => applyPatch(this.workspace, patch))
      .catch((cause: unknown) => {
        const why = toError(toError(cause).cause ?? cause).message;
        if (codeOf(cause) !== 'PATCH_FAILED' || !toError(cause).cause) throw cause;
        const message = `A worker's changes do not fit the files here: ${why}. They are kept in ${savePatch(patch)}. Give calls that edit at once a worktree each.`;
        throw new HarnessError('PATCH_FAILED', message, { cause });
      });
    this.emit({ kind: 'changes', patch });
  }
}

/** A worker grants only what its own flags allow. */
function withWorkerAdvice(result: SessionEnd): SessionEnd {
  const denials = result.denials?.map(({ advice, ...denial }) => ({
    ...denial,
    advice: / --(allow|add-dir)/.test(advice)
      ? `The worker needs the same flag as the run. ${advice}`
      : advice,
  }));
  return denials ? { ...result, denials } : result;
}

/** JSON has no Infinity, and no limit means the same. */
function finite(limit: number | undefined): number | undefined {
  return limit === Infinity ? undefined : limit;
}
