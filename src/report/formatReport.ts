import { toError } from '../events/HarnessError';
import type { TaskState } from '../events/HarnessEvent';
import { tryRead } from '../process/tryRead';
import type { Journal } from '../recording/Journal';
import { formatCost, formatDuration, formatTokens } from '../sinks/figures';
import { formatCounts } from '../sinks/overview/counts';
import type { RunOverview } from '../sinks/overview/RunOverview';
import { type TaskOverview, timeOf } from '../sinks/overview/TaskTable';
import { code, fenced, fitSections, inline } from './markdown';
import { describeInvocation, OUTCOME_PHRASES, readRun, type StoredRun } from './readRun';
import { type Commit, RunCommits } from './RunCommits';
import { formatAnswerCommand } from './runStatus';

/** What GitHub allows for the text of a pull request. */
const MAX_LENGTH = 65_536;

/** A run's report, as Markdown that could be the text of a pull request. */
export async function formatReport(journal: Journal): Promise<string> {
  const commits = new RunCommits();
  const run = readRun(journal, (event) => commits.observe(event));
  for (const event of tryRead(() => journal.earlierEvents()) ?? []) commits.observe(event);
  const { overview, invocation } = run;
  const branch = typeof invocation.flags.branch === 'string' ? invocation.flags.branch : commits.branch;
  const now = Date.now();
  const inState = (state: TaskState): TaskOverview[] =>
    overview.tasks.filter((task) => task.isCounted && task.state === state);
  const list = (state: TaskState): string[] => inState(state).map((task) => `- ${describeTask(task, now)}`);

  const head = formatHead(run, branch, now);
  const sections = [
    { title: 'Why it ended', items: formatEnding(run) },
    { title: 'Answer', items: formatAnswer(overview) },
    { title: 'Failed', items: inState('failed').map((task) => formatFailure(task, now)) },
    { title: 'Waiting for a person', items: [...formatRequests(run), ...list('waiting')] },
    { title: 'Running', items: list('running') },
    { title: 'Passed', items: list('passed') },
    { title: 'Skipped', items: list('skipped') },
    { title: 'Stopped', items: list('stopped') },
    { title: 'Not run', items: list('pending') },
    {
      title: 'Commits',
      items: await commits.list(journal.cwd, branch, run.activeAt).then(
        (all) => all.map(formatCommit),
        (error: unknown) => [`Git cannot list them: ${code(toError(error).message)}`],
      ),
    },
    { title: 'Warnings', items: formatWarnings(overview) },
  ];
  return `${[head, ...fitSections(sections, MAX_LENGTH - head.length - 1)].join('\n\n')}\n`;
}

function formatHead(
  { journal, invocation, overview, outcome }: StoredRun,
  branch: string | undefined,
  now: number,
): string {
  const { counts, used, isPaused } = overview;
  const standing = `**The run ${isPaused ? 'is paused' : OUTCOME_PHRASES[outcome]}.**`;
  const usage = `${formatTokens(used)} tokens in ${used.calls} ${used.calls === 1 ? 'call' : 'calls'}`;
  return [
    `# ${code(`harness ${describeInvocation(invocation)}`)}`,
    '',
    counts.total > 0 ? `${standing} ${formatCounts(counts)}.` : standing,
    '',
    `- Run: ${code(journal.id)}`,
    ...(branch ? [`- Branch: ${code(branch)}`] : []),
    ...formatSelection(invocation.flags),
    `- Time: ${formatDuration(overview.timeAt(now))}`,
    `- Cost: ${formatCost(used) || 'none reported'} (${usage})`,
  ].join('\n');
}

/** The counts cover only the tasks that the run was to do. */
function formatSelection({ only, skip, limit }: StoredRun['invocation']['flags']): string[] {
  const flags = Object.entries({ only, skip, limit }).flatMap(([name, value]) =>
    value ? `--${name} ${String(value)}` : [],
  );
  return flags.length > 0 ? [`- Not the whole list: ${code(flags.join(' '))}`] : [];
}

function formatEnding({ overview: { closing, startedAt, counts, tasks }, outcome }: StoredRun): string[] {
  if (startedAt === undefined) return ['It recorded nothing, as it did not get past its start.'];
  if (outcome === 'interrupted' && !closing)
    return ['Its process ended without warning, as when it is killed.'];
  if (closing?.topic !== 'harness:error' || outcome === 'waiting') return [];
  const isExplained =
    (closing.code === 'TASK_FAILED' && counts.failed > 0) ||
    tasks.some(({ isCounted, reason }) => isCounted && reason === closing.message);
  return isExplained ? [] : [fenced(closing.message)];
}

function formatAnswer({ closing }: RunOverview): string[] {
  const { answer } = Object(closing?.topic === 'harness:complete' && closing.result) as { answer?: unknown };
  return typeof answer === 'string' ? [fenced(answer, 20_000)] : [];
}

function describeTask(task: TaskOverview, now: number): string {
  const { id, title, state, attempts, used, manual, dependsOn, reason } = task;
  const name = `${code(id, 60)} ${inline(title)}`.trimEnd();
  const facts = [
    attempts > 1 && `${attempts} attempts`,
    used.calls > 0 && formatDuration(timeOf(task, now)),
    formatCost(used),
    state === 'waiting' && !manual && dependsOn.length > 0 && `waits for ${code(dependsOn.join(', '))}`,
  ].filter(Boolean);
  const why = reason && state !== 'failed' && state !== 'waiting' ? ` — ${inline(reason, 300)}` : '';
  return `${name}${facts.length > 0 ? ` (${facts.join(', ')})` : ''}${why}`;
}

function formatFailure(task: TaskOverview, now: number): string {
  return `### ${describeTask(task, now)}\n\n${task.reason ? fenced(task.reason) : 'No reason was given.'}\n`;
}

function formatRequests({ journal, overview: { questions, awaitsApproval } }: StoredRun): string[] {
  const approval = `- The plan awaits approval. To carry it out: ${code(`harness resume ${journal.id} --yes`)}`;
  return [
    ...(awaitsApproval ? [approval] : []),
    ...questions.map(
      (question) =>
        `- Question: ${inline(question.text, 500)} — ${code(formatAnswerCommand(question, questions))}`,
    ),
  ];
}

function formatCommit({ hash, subject, isOnBranch, isOther }: Commit): string {
  const short = hash.slice(0, 12);
  if (subject === undefined) return `- ${short} (no longer in the repository)`;
  return `- ${short} ${inline(subject)}${isOnBranch ? '' : ' (no longer on the branch)'}${isOther ? ' (not of a task that passed)' : ''}`;
}

/** Leaves out those that stand beside a task already. A command in a warning must stay as it is, so each is a block. */
function formatWarnings({ warnings, tasks }: RunOverview): string[] {
  const reasons = new Set(tasks.map(({ reason }) => reason));
  return [...new Set(warnings)].filter((text) => !reasons.has(text)).map((text) => `${fenced(text)}\n`);
}
