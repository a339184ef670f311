import type { VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import { formatCost, formatNumber, formatTokens } from '../../../sinks/figures';
import { barDuration } from '../model/labels';
import { RUN_STATE_LABELS, type RunState } from '../model/View';
import { usePage } from './PageContext';
import { Terms } from './widgets';

interface Props {
  state: RunState;
  onFailed: () => void;
  onRunning: () => void;
}

export function Header({ state, ...handlers }: Props): VNode {
  const { timeline, now } = usePage();
  const { run, total, progress } = timeline;
  const name = run.name || 'Open Harness';
  useEffect(() => void (document.title = `${RUN_STATE_LABELS[state]} · ${name}`), [state, name]);

  const figures = {
    Elapsed: barDuration(run, now) || '–',
    Calls: formatNumber(total.calls),
    Tokens: formatTokens(total),
    Cost: formatCost(total) || '–',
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
        <p>{run.opening?.timestamp.toLocaleString([], { dateStyle: 'medium', timeStyle: 'short' })}</p>
      </div>
      {progress.total > 0 && <Progress {...handlers} />}
      <Terms class="figures" terms={figures} />
      <button class="square" onClick={toggleTheme} aria-label="Switch theme" title="Switch theme">
        <span class="moon" />
      </button>
    </header>
  );
}

function Progress({ onFailed, onRunning }: Omit<Props, 'state'>): VNode {
  const { timeline, isRunning } = usePage();
  const { total, completed, failed, running } = timeline.progress;
  const openState = isRunning ? 'running' : 'unfinished';
  const shares = { complete: completed, failed, [openState]: running.length };
  return (
    <div class="progress">
      <p>
        <span>
          <b>{formatNumber(completed)}</b> of {formatNumber(total)} tasks done
        </span>
        {running.length > 0 && (
          <button class={`link ${openState}`} onClick={onRunning}>
            {running.length} {openState}
          </button>
        )}
        {failed > 0 && (
          <button class="link failed" onClick={onFailed}>
            {failed} failed
          </button>
        )}
      </p>
      <div role="progressbar" aria-label="Tasks done" aria-valuenow={completed} aria-valuemax={total}>
        {Object.entries(shares).map(([state, count]) => (
          <i class={state} style={{ width: `${(100 * count) / total}%` }} />
        ))}
      </div>
    </div>
  );
}

function toggleTheme(): void {
  const { style } = document.documentElement;
  const isDark = style.colorScheme
    ? style.colorScheme === 'dark'
    : matchMedia('(prefers-color-scheme: dark)').matches;
  style.colorScheme = isDark ? 'light' : 'dark';
}
