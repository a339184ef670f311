import type { VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import { cost, tokens } from '../../../sinks/figures';
import type { RunState } from '../model/View';
import { durationOf } from '../model/words';
import { useScene } from './Scene';

const STATES: Record<RunState, string> = {
  loading: 'Loading',
  waiting: 'Not started',
  running: 'Running',
  complete: 'Complete',
  failed: 'Failed',
  cancelled: 'Interrupted',
  dead: 'Died',
  snapshot: 'Snapshot',
  disconnected: 'Disconnected',
  unreadable: 'Unreadable',
};

interface Props {
  state: RunState;
  onFailed: () => void;
  onRunning: () => void;
}

export function Header({ state, ...jumps }: Props): VNode {
  const { timeline, now } = useScene();
  const { run, total, progress } = timeline;
  const name = run.name || 'Open Harness';
  useEffect(() => void (document.title = `${STATES[state]} · ${name}`), [state, name]);

  const figures = {
    Elapsed: durationOf(run, now),
    Calls: total.calls.toLocaleString('en-US'),
    Tokens: tokens(total),
    Cost: cost(total),
  };
  return (
    <header class="top">
      <div class="identity">
        <div>
          <h1>{name}</h1>
          <span class={`badge ${state}`} role="status" aria-label="State">
            {STATES[state]}
          </span>
        </div>
        <p>{run.opening?.timestamp.toLocaleString([], { dateStyle: 'medium', timeStyle: 'short' })}</p>
      </div>
      {progress.total > 0 && <Progress {...jumps} />}
      <dl class="figures">
        {Object.entries(figures).map(([term, value]) => (
          <div>
            <dt>{term}</dt>
            <dd>{value || '–'}</dd>
          </div>
        ))}
      </dl>
      <button class="square" onClick={switchTheme} aria-label="Switch theme" title="Switch theme">
        <span class="moon" />
      </button>
    </header>
  );
}

function Progress({ onFailed, onRunning }: Omit<Props, 'state'>): VNode {
  const { timeline, isRunning } = useScene();
  const { total, completed, failed, running } = timeline.progress;
  const shares = { complete: completed, failed, [isRunning ? 'running' : 'unfinished']: running.length };
  return (
    <div class="progress">
      <p>
        <span>
          <b>{completed.toLocaleString('en-US')}</b> of {total.toLocaleString('en-US')} tasks done
        </span>
        {running.length > 0 && (
          <button class={`link ${isRunning ? 'running' : 'unfinished'}`} onClick={onRunning}>
            {running.length} {isRunning ? 'running' : 'unfinished'}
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

function switchTheme(): void {
  const { style } = document.documentElement;
  const isDark = style.colorScheme
    ? style.colorScheme === 'dark'
    : matchMedia('(prefers-color-scheme: dark)').matches;
  style.colorScheme = isDark ? 'light' : 'dark';
}
