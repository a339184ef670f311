import type { VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import type { TaskState } from '../../../events/HarnessEvent';
import { formatCost, formatNumber, formatTokens } from '../../../sinks/figures';
import { listCounts } from '../../../sinks/overview/counts';
import { barDuration } from '../model/labels';
import { RUN_STATE_LABELS, type RunState } from '../model/View';
import { toggleTheme } from '../theme';
import { PauseButton } from './Controls';
import { usePage } from './PageContext';
import { Terms } from './widgets';

interface Props {
  state: RunState;
  /** Selects the next task in a state. */
  onCount: (state: TaskState) => void;
}

export function Header({ state, onCount }: Props): VNode {
  const { timeline, now, takesCommands } = usePage();
  const { run, overview } = timeline;
  const { used, counts, startedAt } = overview;
  const name = run.name || 'Open Harness';
  useEffect(() => void (document.title = `${RUN_STATE_LABELS[state]} · ${name}`), [state, name]);

  const figures = {
    Elapsed: barDuration(run, now) || '–',
    Calls: formatNumber(used.calls),
    Tokens: formatTokens(used),
    Cost: formatCost(used) || '–',
  };
  return (
    <header class="top">
      <div class="identity">
        <div>
          <h1>{name}</h1>
          <span class={`badge ${state}`} role="status" aria-label="State">
            {RUN_STATE_LABELS[state]}
          </span>
        </div>
        <p>
          {formatDate(startedAt)}
          {startedAt !== run.start && `, resumed ${formatDate(run.start)}`}
        </p>
      </div>
      {counts.total > 0 && <Progress onCount={onCount} />}
      <Terms class="figures" terms={figures} />
      {takesCommands && <PauseButton />}
      <button class="square" onClick={toggleTheme} aria-label="Switch theme" title="Switch theme">
        <span class="moon" />
      </button>
    </header>
  );
}

function formatDate(time?: number): string {
  return time === undefined
    ? ''
    : new Date(time).toLocaleString([], { dateStyle: 'medium', timeStyle: 'short' });
}

/** The states that are named beside the tasks that are done. */
const NAMED = ['failed', 'running', 'skipped', 'waiting', 'stopped'] as const;

function Progress({ onCount }: Omit<Props, 'state'>): VNode {
  const { counts } = usePage().timeline.overview;
  const { total, passed } = counts;
  const states = NAMED.filter((state) => counts[state] > 0);
  const share = (count: number): { width: string } => ({ width: `${(100 * count) / total}%` });
  return (
    <div class="progress">
      <p>
        <span>
          <b>{formatNumber(passed)}</b> of {formatNumber(total)} tasks done
        </span>
        {states.map((state) => (
          <button key={state} class={`link ${state}`} onClick={() => onCount(state)}>
            {listCounts(counts, [state])}
          </button>
        ))}
      </p>
      <div role="progressbar" aria-label="Tasks done" aria-valuenow={passed} aria-valuemax={total}>
        <i class="complete" style={share(passed)} />
        {states.map((state) => (
          <i class={state} style={share(counts[state])} />
        ))}
      </div>
    </div>
  );
}
