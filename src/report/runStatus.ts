import { HarnessError } from '../events/HarnessError';
import type { Question, TaskState } from '../events/HarnessEvent';
import { Journal } from '../recording/Journal';
import { formatCost, formatDuration } from '../sinks/figures';
import { formatCounts } from '../sinks/overview/counts';
import { timeOf } from '../sinks/overview/TaskTable';
import { excerpt } from '../sinks/printable';
import { formatLocalTime, type RunEntry, toEntry } from './listRuns';
import { describeInvocation, isLive, OUTCOME_PHRASES, readRun, type StoredRun } from './readRun';

/** What `harness status --json` prints. */
interface RunStatus extends RunEntry {
  paused: boolean;
  awaitsApproval: boolean;
  tasks: TaskStatus[];
  /** For a usage limit or an outage. */
  waits: { taskId?: string; message: string; until: Date }[];
  questions: (Omit<Question, 'callId'> & { taskId?: string; answerWith: string })[];
}

interface TaskStatus {
  id: string;
  title: string;
  state: TaskState;
  dependsOn: readonly string[];
  manual: boolean;
  attempts: number;
  ms: number;
}

const MAX_LISTED = 10;

/** How the run with this id stands, or else the live one, or else the latest. Fails unless it is at work or waits. */
export function readStatus(cwd: string, id?: string): RunStatus {
  const run = id === undefined ? findCurrentRun(cwd) : readRun(Journal.find(cwd, id));
  const { journal, overview, outcome } = run;
  if (outcome !== 'running' && outcome !== 'waiting') {
    const subject =
      id === undefined ? 'No run is at work. The last one,' : 'The run is not at work. That run,';
    const counts = overview.counts.total > 0 ? `: ${formatCounts(overview.counts)}` : '';
    throw new HarnessError(
      'INVALID_USAGE',
      `${subject} ${journal.id}, ${OUTCOME_PHRASES[outcome]}${counts}. For more: harness report ${journal.id}`,
    );
  }
  const now = Date.now();
  const { questions } = overview;
  return {
    ...toEntry(run, now),
    paused: overview.isPaused,
    awaitsApproval: overview.awaitsApproval,
    tasks: overview.tasks
      .filter(({ isCounted }) => isCounted)
      .map((task) => {
        const { id, title, state, dependsOn, manual, attempts } = task;
        return { id, title, state, dependsOn, manual, attempts, ms: timeOf(task, now) };
      }),
    waits: overview
      .waitsAt(now)
      .map(({ metadata, message, until }) => ({ taskId: metadata.taskId, message, until: until as Date })),
    questions: questions.map((question) => {
      const { id, key, text, details, metadata } = question;
      const answerWith = formatAnswerCommand(question, questions);
      return { id, key, text, details, taskId: metadata.taskId, answerWith };
    }),
  };
}

/** A question to `harness ask` can be at work beside a run that changes files, and must not hide it. */
function findCurrentRun(cwd: string): StoredRun {
  const journals = Journal.list(cwd);
  const live = journals.filter((journal) => isLive(journal)).map((journal) => readRun(journal));
  const chosen = live.findLast(({ journal }) => !journal.isQuestion()) ?? live.at(-1);
  const latest = journals.at(-1);
  if (chosen) return chosen;
  if (latest) return readRun(latest);
  const message = `No run is at work, and none has a journal in ${cwd}. Go to the folder of the run, or start one with \`harness run\`.`;
  throw new HarnessError('INVALID_USAGE', message);
}

/** It names the question by its key if the id is ambiguous, or would need quotes in a shell. */
export function formatAnswerCommand({ id, key }: Question, open: readonly Question[]): string {
  const isIdUsable = /^\w[\w.:/-]{0,59}$/.test(id) && open.filter((other) => other.id === id).length === 1;
  return `harness answer ${isIdUsable ? id : key} ANSWER`;
}

export function formatStatus(status: RunStatus): string[] {
  const { id, outcome, paused, counts, used, ms, tasks } = status;
  const standing = paused ? 'is paused. To go on: harness continue' : `${OUTCOME_PHRASES[outcome]}.`;
  const spent = [`Started ${formatLocalTime(status.startedAt)}`, formatDuration(ms), formatCost(used)];
  const list = (title: string, state: TaskState): string[] => {
    const lines = tasks.filter((task) => task.state === state).map(formatTask);
    const more = lines.length > MAX_LISTED ? [`  … and ${lines.length - MAX_LISTED} more`] : [];
    return lines.length > 0 ? [`${title}:`, ...lines.slice(0, MAX_LISTED), ...more] : [];
  };
  const isParked = outcome === 'waiting';
  return [
    `The run ${id} (${excerpt(describeInvocation(status), 60)}) ${standing}`,
    spent.filter(Boolean).join(' · '),
    ...(counts.total > 0 ? [formatCounts(counts)] : []),
    ...list('Running', 'running'),
    ...list('To come', 'pending'),
    ...list('Waiting for a person', 'waiting'),
    ...status.waits.map(({ taskId, message }) => `${prefix(taskId)}${excerpt(message, 400)}`),
    ...status.questions.flatMap(({ taskId, text, answerWith }) => [
      `? ${prefix(taskId)}${excerpt(text, 400)}`,
      `  ${answerWith}`,
    ]),
    ...(status.awaitsApproval
      ? [`The plan awaits approval. To carry it out: harness resume ${id} --yes`]
      : []),
    ...(isParked && counts.waiting > 0 && status.questions.length === 0
      ? [`Tick each task that you have done, then: harness resume ${id}`]
      : []),
  ];
}

function formatTask({ id, title, state, attempts, ms }: TaskStatus): string {
  const facts =
    state === 'running' ? ` (${attempts > 1 ? `attempt ${attempts}, ` : ''}${formatDuration(ms)})` : '';
  return `  ${prefix(id)}${excerpt(title, 100)}`.trimEnd() + facts;
}

function prefix(taskId: string | undefined): string {
  return taskId === undefined ? '' : `[${excerpt(taskId, 60)}] `;
}
