import type { VNode } from 'preact';
import { useEffect, useLayoutEffect, useMemo, useState } from 'preact/hooks';
import type { TaskState } from '../../../events/HarnessEvent';
import { formatNumber } from '../../../sinks/figures';
import { Bar, type Item } from '../model/Bar';
import { type Failure, failureReason, listFailures } from '../model/failures';
import { pluralize } from '../model/labels';
import { type MarbleKind, parseQuery, Rows } from '../model/Rows';
import { isLive, runState, type View } from '../model/View';
import { Details } from './Details';
import { Header } from './Header';
import { Lanes } from './Lanes';
import { Notices } from './Notices';
import { PageContext, usePage } from './PageContext';
import { useZoom, type Zoom } from './useZoom';
import { Waiting } from './Waiting';
import { Paged } from './widgets';

export function App({ view }: { view: View }): VNode {
  const { timeline } = view;
  const state = runState(view);
  const isRunning = isLive(view);
  const takesCommands = isRunning && view.status?.isListening === true;
  const now = isRunning ? Math.max(Date.now(), timeline.latest) : timeline.latest;

  // An object, so that selecting the same item again scrolls back to it.
  const [selection, setSelection] = useState<{ item: Item }>({ item: timeline.run });
  const [isRaised, setRaised] = useState(false);
  const [text, setText] = useState('');
  const query = parseQuery(text, timeline.taskIds, timeline.topics);
  const rows = useMemo(() => new Rows(timeline, query), [JSON.stringify(query)]);
  useEffect(() => () => rows.close(), [rows]);
  const failures = useMemo(() => listFailures(timeline), [timeline.failed.length]);
  const zoom = useZoom(timeline.run.start ?? 0, now, selection.item);

  const select = (item: Item, isPassingBy = false): void => {
    setRaised(!isPassingBy);
    setSelection({ item });
    zoom.include(item);
  };
  const reveal = (item: Item): void => {
    if (!rows.tracks.includes(timeline.findTrack(item))) setText('');
    select(item);
  };
  const revealNext = (bars: Bar[]): void => {
    const next = bars[(bars.findIndex((bar) => bar === selection.item) + 1) % bars.length];
    if (next) reveal(next);
  };
  const nextFailure = (): void => revealNext(failures.map(({ bar }) => bar));
  const nextTask = (wanted: TaskState): void =>
    revealNext([...timeline.tasks].flatMap(([task, bar]) => (task.state === wanted ? bar : [])));
  useShortcuts({
    '/': () => document.getElementById('selector')?.focus(),
    '+': zoom.in,
    '=': zoom.in,
    '-': zoom.out,
    '0': zoom.fit,
    z: () => selection.item instanceof Bar && zoom.onto(selection.item),
    f: nextFailure,
    r: () => nextTask('running'),
  });

  return (
    <PageContext.Provider
      value={{ timeline, now, isRunning, takesCommands, selected: selection.item, select, reveal }}
    >
      <Header state={state} onCount={nextTask} />
      <Notices view={view} />
      <main>
        <section class="board" aria-label="Run">
          <Waiting />
          <Toolbar text={text} onText={setText} rows={rows} zoom={zoom} />
          <Lanes rows={rows} zoom={zoom} selection={selection} />
          <Failures failures={failures} />
          <Legend />
        </section>
        <Details isRaised={isRaised} onLower={() => setRaised(false)} />
      </main>
    </PageContext.Provider>
  );
}

/** Keys that work anywhere on the page, except while typing. */
function useShortcuts(actions: Record<string, () => unknown>): void {
  useLayoutEffect(() => {
    const onKey = (event: KeyboardEvent): void => {
      const action = actions[event.key];
      if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
      if (event.target instanceof HTMLInputElement || event.target instanceof HTMLTextAreaElement) return;
      event.preventDefault();
      action();
    };
    addEventListener('keydown', onKey);
    return () => removeEventListener('keydown', onKey);
  });
}

function Failures({ failures }: { failures: Failure[] }): VNode | null {
  const { selected, reveal } = usePage();
  if (failures.length === 0) return null;
  return (
    <nav class="failures" aria-label="Failures">
      <h2>
        Failures <span>{formatNumber(failures.length)}</span>
      </h2>
      <div>
        <Paged items={failures} size={50}>
          {({ bar, isSurvived }) => (
            <button
              class={isSurvived ? 'past' : 'failed'}
              aria-current={bar === selected}
              onClick={() => reveal(bar)}
            >
              <i class="sign failed" />
              <b>{bar.lane === bar ? bar.name : `${bar.lane.name} · ${bar.name}`}</b>
              <span>{failureReason(bar)}</span>
              {isSurvived && <small>{bar.kind === 'attempt' ? 'retried' : 'went on'}</small>}
            </button>
          )}
        </Paged>
      </div>
    </nav>
  );
}

const MARBLES: MarbleKind[] = ['narrative', 'text', 'tool', 'changes', 'status', 'custom', 'error'];
const KEYS = { '↑↓←→': 'move', Enter: 'details', '/': 'filter', f: 'failures', '+ −': 'zoom' };

function Legend(): VNode {
  return (
    <footer class="legend">
      <p aria-hidden="true">
        {MARBLES.map((kind) => (
          <span>
            <i class={`dot ${kind}`} /> {kind}
          </span>
        ))}
      </p>
      <p id="keys">
        {Object.entries(KEYS).map(([key, meaning]) => (
          <span>
            <kbd>{key}</kbd> {meaning}{' '}
          </span>
        ))}
      </p>
    </footer>
  );
}

interface ToolbarProps {
  text: string;
  onText: (text: string) => void;
  rows: Rows;
  zoom: Zoom;
}

function Toolbar({ text, onText, rows, zoom }: ToolbarProps): VNode {
  const { events, topics } = rows.timeline;
  const all = pluralize(events.length, 'event');
  return (
    <div class="toolbar">
      <input
        id="selector"
        type="search"
        list="topics"
        aria-label="Filter by selector or task id"
        placeholder="Filter: agent:*, task:failed, a task id…"
        autocomplete="off"
        spellcheck={false}
        value={text}
        onInput={({ currentTarget }) => onText(currentTarget.value)}
        onKeyDown={({ key }) => key === 'Enter' && document.getElementById('lanes')?.focus()}
      />
      <datalist id="topics">
        {[...topics]
          .slice(0, 100)
          .sort()
          .map((topic) => (
            <option value={topic} />
          ))}
      </datalist>
      <span class="count">{rows.isFiltered ? `${formatNumber(rows.matches)} of ${all}` : all}</span>
      <div class="group" role="group" aria-label="Zoom">
        <button onClick={zoom.out} disabled={!zoom.isZoomed} aria-label="Zoom out" title="Zoom out (-)">
          −
        </button>
        <button onClick={zoom.in} aria-label="Zoom in" title="Zoom in (+), or Ctrl and the wheel">
          +
        </button>
        <button onClick={zoom.fit} disabled={!zoom.isZoomed} title="Show the whole run (0)">
          Fit
        </button>
      </div>
    </div>
  );
}
