import type { HarnessEvent } from '../events/HarnessEvent';
import { type Git, git as gitIn } from '../git/git';
import { findObjects } from '../git/objects';
import { isAncestor, resolveRevision } from '../git/repository';
import { unnumbered } from '../steps/stepIds';

export interface Commit {
  hash: string;
  /** Absent if the repository no longer has the commit. */
  subject?: string;
  isOnBranch: boolean;
  /** It was made during the run, but not for a task that passed: by the agent of another task, or by the user. */
  isOther?: true;
}

/** HEAD before and after some work, as the memos 'guard history' and 'head moved' store it. */
interface Move {
  head: string;
  commit: string;
  branch?: string;
}

/** Moves that follow on from each other, so that one `git log` covers them. */
interface Chain {
  base: string;
  tips: Set<string>;
}

const isObjectId = (text: unknown): boolean => /^[\da-f]{40,64}$/.test(String(text));

/** The commits that were made during a run. */
export class RunCommits {
  /** The branch of the last commit. */
  branch?: string;
  private readonly chains: Chain[] = [];
  /** Task ids, by the parent of the task's commit. The first release recorded no more than that. */
  private readonly taskByParent = new Map<string, string>();
  /** HEAD as the run began, and as it ended if it ended in order. */
  private start?: string;
  private end?: string;

  observe(event: HarnessEvent): void {
    if (event.topic !== 'harness:memo') return;
    const name = unnumbered(event.callId);
    const { taskId } = event.metadata;
    if (name.endsWith('/parent') && taskId && isObjectId(event.value))
      this.taskByParent.set(String(event.value), taskId);
    const value = Object(event.value) as Partial<Move> & {
      task?: Partial<Move>;
      state?: Partial<Move>;
      isFinal?: boolean;
    };
    if (name.endsWith('guard history') && isObjectId(value.state?.head)) {
      this.start ??= value.state?.head;
      this.end = value.isFinal ? value.state?.head : undefined;
    }
    const move = name.endsWith('guard history')
      ? value.task
      : name.endsWith('head moved')
        ? value
        : undefined;
    if (!move || !isObjectId(move.head) || !isObjectId(move.commit)) return;
    const { head, commit, branch } = move as Move;
    const chain = this.findChain(head);
    if (chain) chain.tips.add(commit);
    else this.chains.push({ base: head, tips: new Set([commit]) });
    this.branch = branch;
  }

  /** Asks git for them, oldest first. If the branch is gone, as after a merge, it looks for them at HEAD. */
  async list(cwd: string, branch: string | undefined, activeAt: number): Promise<Commit[]> {
    if (!this.start && this.chains.length + this.taskByParent.size === 0) return [];
    const git: Git = (args, options) => gitIn(cwd, args, { ...options, isQuery: false });
    const tip =
      (branch && (await resolveRevision(git, `refs/heads/${branch}`))) ||
      (await resolveRevision(git, 'HEAD'));
    // These come first, and so give the order. What is known of a commit then takes its place.
    const commits = new Map((await this.listAll(git, tip, activeAt)).map((commit) => [commit.hash, commit]));
    for (const commit of await this.findByParent(git, tip)) commits.set(commit.hash, commit);
    for (const chain of this.chains)
      for (const commit of await listChain(git, chain, tip)) commits.set(commit.hash, commit);
    return [...commits.values()];
  }

  /** All that the branch gained in the run. A run that was cut short has not recorded where it ended, but when. */
  private async listAll(git: Git, tip: string, activeAt: number): Promise<Commit[]> {
    const { start, end } = this;
    if (!start || !tip || !(await isAncestor(git, start, tip))) return [];
    const isEndKnown = end !== undefined && (await isAncestor(git, end, tip));
    const lines = await log(git, [isEndKnown ? end : tip, `^${start}`], '%ct%x00%H%x00%s');
    return lines.flatMap((line) => {
      const [seconds, hash = '', subject] = line.split('\0');
      const isLater = !isEndKnown && Number(seconds) * 1000 > activeAt;
      return isLater ? [] : { hash, subject, isOnBranch: true, isOther: true as const };
    });
  }

  private findChain(head: string): Chain | undefined {
    return this.chains.find(({ base, tips }) => base === head || tips.has(head));
  }

  /** The commits on the branch that have a recorded parent, and that begin with their task's id. */
  private async findByParent(git: Git, tip: string): Promise<Commit[]> {
    const first = [...this.taskByParent.keys()].find((parent) => !this.findChain(parent));
    if (!first || !tip || !(await isAncestor(git, first, tip))) return [];
    const lines = await log(git, [tip, `^${first}`], '%P%x00%H%x00%s');
    return lines.flatMap((line) => {
      const [parent = '', hash = '', subject = ''] = line.split('\0');
      const id = this.findChain(parent) ? undefined : this.taskByParent.get(parent);
      return id !== undefined && subject.startsWith(`${id} `) ? { hash, subject, isOnBranch: true } : [];
    });
  }
}

async function listChain(git: Git, { base, tips }: Chain, branchTip: string): Promise<Commit[]> {
  const ids = [...tips];
  const [start, ...found] = await findObjects(git, [base, ...ids]);
  const present = ids.filter((_, at) => found[at]?.type === 'commit');
  const gone = ids.filter((_, at) => !found[at]).map((hash) => ({ hash, isOnBranch: false }));
  if (present.length === 0) return gone;

  // A repository with no commit yet has the empty tree as its base.
  const range = start?.type === 'commit' ? [...present, `^${base}`] : present;
  const list = (revisions: string[]): Promise<string[]> => log(git, revisions, '%H %s');
  const offBranch = new Set(await list(branchTip ? [...range, `^${branchTip}`] : range));
  const commits = (await list(range)).map((line) => {
    const [hash = '', ...words] = line.split(' ');
    return { hash, subject: words.join(' '), isOnBranch: !offBranch.has(line) };
  });
  return [...commits, ...gone];
}

/** A line for each commit, oldest first. */
async function log(git: Git, revisions: string[], format: string): Promise<string[]> {
  const options = [
    '--topo-order',
    '--reverse',
    '--no-show-signature',
    '--encoding=UTF-8',
    `--format=${format}`,
  ];
  const output = await git(['log', '--stdin', ...options], { input: `${revisions.join('\n')}\n` });
  return String(output).split('\n').slice(0, -1);
}
