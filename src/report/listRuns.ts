import { formatTime } from '../events/formatTime';
import { toError } from '../events/HarnessError';
import type { Tally } from '../events/Tally';
import { Journal } from '../recording/Journal';
import { alignColumns } from '../sinks/alignColumns';
import { formatCost, formatDuration } from '../sinks/figures';
import { type Counts, formatCounts } from '../sinks/overview/counts';
import type { Outcome } from '../sinks/overview/outcome';
import { excerpt } from '../sinks/printable';
import { describeInvocation, readRun, type StoredRun } from './readRun';

/** A run in `harness runs --json`. */
export interface RunEntry {
  id: string;
  startedAt: Date;
  outcome: Outcome;
  command: string;
  argument: string;
  counts: Counts;
  used: Tally;
  ms: number;
}

type Listed = RunEntry | { id: string; outcome: 'unreadable'; problem: string };

/** The runs that have a journal in this folder, latest first. */
export function listRuns(cwd: string): Listed[] {
  return Journal.list(cwd)
    .reverse()
    .map((journal) => {
      try {
        return toEntry(readRun(journal), Date.now());
      } catch (error) {
        return { id: journal.id, outcome: 'unreadable', problem: toError(error).message };
      }
    });
}

export function toEntry(
  { journal, invocation, overview, outcome, startedAt }: StoredRun,
  now: number,
): RunEntry {
  const { command, argument } = invocation;
  const { counts, used } = overview;
  const ms = overview.timeAt(now);
  return { id: journal.id, startedAt: new Date(startedAt), outcome, command, argument, counts, used, ms };
}

/** A table, and under it what is wrong with each journal that cannot be read. */
export function formatRuns(runs: Listed[]): string[] {
  if (runs.length === 0) return ['No run has a journal in this folder.'];
  const rows = [['id', 'started', 'outcome', 'tasks', 'cost', 'time', 'command'], ...runs.map(toRow)];
  const problems = runs.flatMap((run) => (run.outcome === 'unreadable' ? run.problem : []));
  return [...alignColumns(rows, (column) => column === 4 || column === 5), ...problems];
}

function toRow(run: Listed): string[] {
  if (run.outcome === 'unreadable') return [run.id, '-', run.outcome, '-', '-', '-', '-'];
  return [
    run.id,
    formatLocalTime(run.startedAt),
    run.outcome,
    run.counts.total > 0 ? formatCounts(run.counts) : '-',
    formatCost(run.used) || '-',
    formatDuration(run.ms),
    excerpt(describeInvocation(run), 60),
  ];
}

/** `2026-12-30 07:00`. */
export function formatLocalTime(time: Date): string {
  return formatTime(time).slice(0, -':00'.length);
}
