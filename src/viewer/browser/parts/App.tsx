import type { VNode } from 'preact';
import { useEffect, useMemo, useState } from 'preact/hooks';
import { Bar, type Item } from '../model/Bar';
import { failuresOf } from '../model/failuresOf';
import { Rows } from '../model/Rows';
import { queryOf } from '../model/selectEvents';
import { stateOfRun, type View } from '../model/View';
import { Details } from './Details';
import { Failures } from './Failures';
import { Header } from './Header';
import { Lanes } from './Lanes';
import { Legend } from './Legend';
import { Notice } from './Notice';
import { SceneContext } from './Scene';
import { Toolbar } from './Toolbar';
import { useShortcuts } from './useShortcuts';
import { useZoom } from './useZoom';

export function App({ view }: { view: View }): VNode {
  const { timeline } = view;
  const state = stateOfRun(view);
  const isRunning = state === 'running';
  const now = isRunning ? Math.max(Date.now(), timeline.latest) : timeline.latest;

  // An object, so that choosing the same item again brings it into view again.
  const [choice, setChoice] = useState<{ item: Item }>({ item: timeline.run });
  const [text, setText] = useState('');
  const query = queryOf(text, timeline.taskIds, timeline.topics);
  const rows = useMemo(() => new Rows(timeline, query), [JSON.stringify(query)]);
  useEffect(() => () => rows.close(), [rows]);
  const failures = useMemo(() => failuresOf(timeline), [timeline.failed.length]);
  const zoom = useZoom(timeline.run.start ?? 0, now, choice.item);

  const choose = (item: Item): void => {
    setChoice({ item });
    zoom.include(item);
  };
  const reveal = (item: Item): void => {
    if (!rows.tracks.includes(timeline.trackOf(item))) setText('');
    choose(item);
  };
  const revealNext = (bars: Bar[]): void => {
    const next = bars[(bars.findIndex((bar) => bar === choice.item) + 1) % bars.length];
    if (next) reveal(next);
  };
  const nextFailure = (): void => revealNext(failures.map(({ bar }) => bar));
  const nextRunning = (): void => revealNext(openTasks(timeline.run));
  useShortcuts({
    '/': () => document.getElementById('selector')?.focus(),
    '+': zoom.in,
    '=': zoom.in,
    '-': zoom.out,
    '0': zoom.fit,
    z: () => choice.item instanceof Bar && zoom.onto(choice.item),
    f: nextFailure,
    r: nextRunning,
  });

  return (
    <SceneContext.Provider value={{ timeline, now, isRunning, chosen: choice.item, choose, reveal }}>
      <Header state={state} onFailed={nextFailure} onRunning={nextRunning} />
      <Notice state={state} problem={view.standing?.problem} />
      <main>
        <section class="board" aria-label="Run">
          <Toolbar text={text} onText={setText} rows={rows} zoom={zoom} />
          <Lanes rows={rows} zoom={zoom} choice={choice} />
          <Failures failures={failures} />
          <Legend />
        </section>
        <Details />
      </main>
    </SceneContext.Provider>
  );
}

function openTasks({ lanes }: Bar): Bar[] {
  return lanes.flatMap((lane) =>
    lane.outcome ? [] : [...(lane.kind === 'task' ? [lane] : []), ...openTasks(lane)],
  );
}
