import { createHash } from 'node:crypto';
import { basename, join, resolve } from 'node:path';
import { codeOf, HarnessError, toError } from '../events/HarnessError';
import type { RunnerEvent, SessionEnd } from '../events/RunnerEvent';
import { applyPatch } from '../git/applyPatch';
import { pathWithin } from '../process/paths';
import { type AgentRequest, mayEdit } from '../runners/Runner';
import { BACKGROUND_TIMEOUT_MS, type CallLimits } from '../runners/timeToStop';
import { status } from '../scope/publish';
import type { Scope } from '../scope/Scope';
import { resumedRunIds } from '../steps/Recording';
import { patchRoot } from '../workspace/captureChanges';
import { portableDenyRules } from '../workspace/claudeSettings';
import { keepChanges, keepPatch } from '../workspace/keepPatch';
import type { Entry, Message } from './Channel';
import type { Coordinator, Link } from './Coordinator';
import { type Job, JOB_FORMAT, JOB_VERSION, type JobFiles } from './Job';
import { Submission } from './Submission';
import { Watchdog } from './Watchdog';

/** An agent gets five seconds between SIGTERM and SIGKILL, and its worker must first hear of it. */
const STOP_MS = 7000;
const MAX_SUBMISSIONS = 3;
const PASSED_ON = ['thinking', 'text', 'tool_call', 'tool_progress', 'tool_result'];

type End = Extract<Message, { kind: 'end' }>;

/** One call that a worker does: submits it or finds it again, follows it, and applies its patch. */
export class RemoteCall {
  private readonly workspace: string;
  private readonly watchdog: Watchdog;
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
    this.watchdog = new Watchdog(coordinator, options.patienceMs);
  }

  async run(): Promise<SessionEnd> {
    const link = await this.coordinator.link();
    const { patch, unconfirmed, result, error } = await this.untilEnd(link);
    this.isOver = true;
    if (patch && mayEdit(this.request)) await this.apply(patch);
    if (unconfirmed) await keepChanges(async () => unconfirmed);
    if (typeof result?.output === 'string') return { ...withWorkerAdvice(result), kind: 'session_end' };

    const {
      code = 'AGENT_NO_RESULT',
      message = 'A worker ended a call with no result.',
      until,
      usage,
    } = error ?? {};
    throw new HarnessError(code, message, {
      ...(until && { until: new Date(until) }),
      ...(usage && { usage }),
    });
  }

  /** Ends `run`, if that is still at work. */
  interrupt(): void {
    this.watchdog.interrupt();
  }

  /** Stops the agent, if it is still at work, and takes the job out of Redis. */
  clear(): Promise<unknown> {
    const { submission, isOver } = this;
    const deadline = Date.now() + STOP_MS;
    const clearing = async (): Promise<void> => {
      // A full Redis refuses the request to stop. Removal makes room, and stops the agent too.
      if (!isOver) await submission?.stop(() => Date.now() < deadline).catch(() => undefined);
      await submission?.remove();
    };
    return this.coordinator.finish(clearing(), this.watchdog.isSilent ? 0 : STOP_MS + 1000);
  }

  private async untilEnd(link: Link): Promise<End> {
    const { run } = this.scope;
    const { callId, input, prompt } = this.request;
    const firstRunId = resumedRunIds(run)[0];
    const hash = createHash('sha256').update(JSON.stringify([firstRunId ?? run.id, callId, input ?? prompt]));
    const key = `harness:call:${hash.digest('hex')}`;

    if (firstRunId) this.submission = await this.watchdog.guard(() => Submission.find(link, key));
    if (this.submission)
      status(`The ${this.request.agent}'s call is still with its worker, and is taken up from there.`);
    for (let count = 1; count <= MAX_SUBMISSIONS; count++) {
      if (!this.submission) {
        const job = await this.job();
        await this.watchdog.guard(() => (this.submission = Submission.of(link, key)).submit(job));
      }
      const submission = this.submission as Submission;
      const end = await this.follow(submission);
      if (end) return end;
      await this.watchdog.guard(() => submission.remove());
      this.submission = undefined;
    }
    throw new HarnessError(
      'QUEUE_JOB_LOST',
      `${MAX_SUBMISSIONS} workers in turn gave up waiting for the files. Check the network and the load here.`,
    );
  }

  private async job(): Promise<Job> {
    const { cwd, signal, input, ...asked } = this.request;
    const request = { ...asked, model: asked.model || undefined, maxCostUsd: finite(asked.maxCostUsd) };
    const { timeoutMs, idleTimeoutMs, backgroundTimeoutMs = BACKGROUND_TIMEOUT_MS } = this.options;
    const limits = {
      timeoutMs: finite(timeoutMs),
      idleTimeoutMs: finite(idleTimeoutMs),
      backgroundTimeoutMs: finite(backgroundTimeoutMs),
    };
    const files = request.access === 'none' ? undefined : await this.files();
    return { format: JOB_FORMAT, version: JOB_VERSION, request, files, ...limits };
  }

  private async files(): Promise<JobFiles> {
    const { repository, folder, snapshots } = await this.coordinator.filesAt(this.workspace, this.scope);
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

  /** Gives nothing when the job must be submitted anew. */
  private async follow(submission: Submission): Promise<End | undefined> {
    const reader = this.coordinator.server.connect();
    try {
      for (;;) {
        const { entries, hasWorker } = await this.watchdog.guard(() => submission.look(reader));
        this.watchdog.noteWorkers(hasWorker);
        for (const entry of entries) {
          const message = this.messageOf(entry);
          if (message.kind === 'end') return message;
          if (message.kind === 'abandoned') return undefined;
          // A resumed run reads old requests too, which were answered long ago.
          if (message.kind !== 'wants') this.tell(message, entry.attempt);
          else if (entry === entries.at(-1)) await this.sendFiles(submission, entry.attempt, message.has);
        }
      }
    } finally {
      reader.disconnect();
    }
  }

  // The worker's paths become ours, so that narration and the next agent can make sense of them.
  private messageOf({ json }: Entry): Message {
    const message = JSON.parse(json) as Message;
    if (!this.remoteDir || (message.kind !== 'event' && message.kind !== 'end')) return message;
    const [theirs = '', ours = ''] = [this.remoteDir, this.workspace].map((dir) =>
      JSON.stringify(dir).slice(1, -1),
    );
    const local = <T>(value: T): T =>
      value && (JSON.parse(JSON.stringify(value).replaceAll(theirs, () => ours)) as T);
    return message.kind === 'event' ? local(message) : { ...message, result: local(message.result) };
  }

  private tell(message: Message, attempt: number): void {
    if (message.kind === 'ready') this.remoteDir = message.dir;
    if (message.kind === 'status') status(message.message, { importance: message.importance });
    if (message.kind === 'event' && PASSED_ON.includes(message.event.kind)) this.emit(message.event);
    if (message.kind === 'taken' && attempt > 1) {
      status(`The ${this.request.agent}'s worker was lost, so ${message.worker} starts the call afresh.`);
    }
  }

  private async sendFiles(submission: Submission, attempt: number, has: string[]): Promise<void> {
    const { snapshots } = await this.coordinator.filesAt(this.workspace, this.scope);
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
    await this.coordinator.turns
      .runExclusive(() => applyPatch(this.workspace, patch))
      .catch((cause: unknown) => {
        const why = toError(toError(cause).cause ?? cause).message;
        if (codeOf(cause) !== 'PATCH_FAILED' || !toError(cause).cause) throw cause;
        const message = `A worker's changes do not fit the files here: ${why}. They are kept in ${keepPatch(patch)}. Give calls that edit at once a worktree each.`;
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
