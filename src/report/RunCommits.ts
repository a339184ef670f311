import type { HarnessEvent } from '../events/HarnessEvent';
import { type Git, git as gitIn } from '../git/git';
import { findObjects } from '../git/objects';
import { resolveRevision } from '../git/repository';
import { unnumbered } from '../steps/stepIds';

export interface Commit {
  hash: string;
  /** Absent if the repository no longer has the commit. */
  subject?: string;
  isOnBranch: boolean;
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

/** The commits that were made while a run's tasks were at work, by the run or by its agents. */
export class RunCommits {
  /** The branch of the last commit. */
  branch?: string;
  private readonly chains: Chain[] = [];

  observe(event: HarnessEvent): void {
    if (event.topic !== 'harness:memo') return;
    const name = unnumbered(event.callId);
    const value = Object(event.value) as Partial<Move> & { task?: Partial<Move> };
    const move = name.endsWith('guard history')
      ? value.task
      : name.endsWith('head moved')
        ? value
        : undefined;
    if (!move || !isObjectId(move.head) || !isObjectId(move.commit)) return;
    const { head, commit, branch } = move as Move;
    const chain = this.chains.find(({ base, tips }) => base === head || tips.has(head));
    if (chain) chain.tips.add(commit);
    else this.chains.push({ base: head, tips: new Set([commit]) });
    this.branch = branch;
  }

  /** Asks git for them, oldest first. If the branch is gone, as after a merge, it looks for them at HEAD. */
  async list(cwd: string, branch: string | undefined): Promise<Commit[]> {
    if (this.chains.length === 0) return [];
    const git: Git = (args, options) => gitIn(cwd, args, { ...options, isQuery: false });
    const tip =
      (branch && (await resolveRevision(git, `refs/heads/${branch}`))) ||
      (await resolveRevision(git, 'HEAD'));
    const commits = new Map<string, Commit>();
    for (const chain of this.chains)
      for (const commit of await listChain(git, chain, tip)) commits.set(commit.hash, commit);
    return [...commits.values()];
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
  const list = async (revisions: string[]): Promise<string[]> => {
    const format = ['--no-show-signature', '--encoding=UTF-8', '--format=%H %s'];
    const input = `${revisions.join('\n')}\n`;
    const log = await git(['log', '--stdin', '--topo-order', '--reverse', ...format], { input });
    return String(log).split('\n').slice(0, -1);
  };
  const offBranch = new Set(await list(branchTip ? [...range, `^${branchTip}`] : range));
  const commits = (await list(range)).map((line) => {
    const [hash = '', ...words] = line.split(' ');
    return { hash, subject: words.join(' '), isOnBranch: !offBranch.has(line) };
  });
  return [...commits, ...gone];
}
