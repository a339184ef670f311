import { setTimeout as sleep } from 'node:timers/promises';
import { listPids, listProcesses, type RunningProcess } from './listProcesses';

/** How long SIGTERM gets before SIGKILL, and SIGKILL before we give up on a process stuck in the kernel. */
const GRACE_MS = 5000;
/** For this long, a pid from before the tree started is assumed not to have been reused. */
const PID_REUSE_MS = 5000;

const MARKERS = 'HARNESS_PROCESS_TREE';
/** Marks the processes that hold up a sandbox. Their end would kill those inside, so SIGTERM spares them. */
export const STOP_LAST = 'HARNESS_STOP_LAST';
const MARKERS_IN_ENVIRONMENT = new RegExp(`(?:^|[\\0 ])${MARKERS}=([^\\0 ]*)`, 'g');

/**
 * A process and all that it started. A child can leave its group and outlive its parent, so members
 * are also known by a marker that they inherit in their environment. That holds across a crash too:
 * `new ProcessTree(runId).stop()` ends what a killed run left behind, and nothing else.
 */
export class ProcessTree {
  /** The first process, which leads a group of its own. */
  leader?: number;
  /** The pids from before the tree started, which need not be read. */
  private preexisting?: { pids: Set<string>; until: number };
  private readonly seen = new Set<string>();

  /** @param marker `runId/id` for one command, or `runId` for all the commands of a run. */
  constructor(private readonly marker: string) {}

  /** The environment for the first process. Call it just before starting that. */
  prepareEnv(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
    this.preexisting = { pids: new Set(listPids()), until: performance.now() + PID_REUSE_MS };
    // An agent may itself run a harness, whose agents then belong to both trees.
    return { ...env, [MARKERS]: env[MARKERS] ? `${env[MARKERS]},${this.marker}` : this.marker };
  }

  /** Sends SIGTERM, and SIGKILL to whatever is left five seconds later. Settles when all are gone. */
  async stop(): Promise<void> {
    const began = performance.now();
    let members = this.signal('SIGTERM');
    for (let pause = 2; members.length > 0; pause = Math.min(pause * 2, 100)) {
      await sleep(pause);
      const waited = performance.now() - began;
      members = waited < GRACE_MS ? this.members() : this.signal('SIGKILL');
      if (waited > 2 * GRACE_MS) return;
    }
  }

  /** Signals each member once. */
  signal(signal: NodeJS.Signals): RunningProcess[] {
    const members = this.members();
    const inside = members.filter(({ environment }) => !environment.includes(`${STOP_LAST}=`));
    if (signal === 'SIGTERM' && inside.length > 0 && inside.length < members.length) {
      for (const { pid } of inside) send(pid, signal);
      return members;
    }
    if (this.leader) send(-this.leader, signal);
    for (const { pid, group } of members) if (group !== this.leader) send(pid, signal);
    return members;
  }

  private members(): RunningProcess[] {
    const { pids, until = 0 } = this.preexisting ?? {};
    const skip = performance.now() < until ? pids : undefined;
    const all = listProcesses(skip).filter(({ pid }) => pid !== process.pid);
    const members = new Set(all.filter((candidate) => this.isMember(candidate)));
    for (const { pid } of members) for (const child of all) if (child.parent === pid) members.add(child);
    // A process that cleared its environment is known only by its parent, which may die first.
    for (const member of members) this.seen.add(identity(member));
    return [...members];
  }

  private isMember(candidate: RunningProcess): boolean {
    if (candidate.group === this.leader || this.seen.has(identity(candidate))) return true;
    return [...candidate.environment.matchAll(MARKERS_IN_ENVIRONMENT)]
      .flatMap(([, markers = '']) => markers.split(','))
      .some((marker) => `${marker}/`.startsWith(`${this.marker}/`));
  }
}

function identity({ pid, started }: RunningProcess): string {
  return `${pid} ${started}`;
}

function send(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
  } catch {
    // The process has exited, or belongs to another user.
  }
}
