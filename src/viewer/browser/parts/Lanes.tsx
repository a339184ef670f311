import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { Bar, type Item } from '../model/Bar';
import { lengthOf, ticksOf } from '../model/Period';
import type { Rows } from '../model/Rows';
import { step } from '../model/step';
import { idOf } from './idOf';
import { Row, ROW_HEIGHT } from './Row';
import { useScene } from './Scene';
import { useGestures } from './useGestures';
import { useSize } from './useSize';
import type { Zoom } from './useZoom';

const SPARE_ROWS = 2;

/** The timeline. Only the rows in view exist, and the chosen one, which a screen reader is on. */
export function Lanes({ rows, zoom, choice }: { rows: Rows; zoom: Zoom; choice: { item: Item } }): VNode {
  const { timeline, now, isRunning, chosen, choose } = useScene();
  const [grid, ruler] = [useRef<HTMLDivElement>(null), useRef<HTMLDivElement>(null)];
  const [{ height }, { width }] = [useSize(grid), useSize(ruler)];
  const [top, setTop] = useState(0);
  const gestures = useGestures(ruler, zoom);

  const { tracks } = rows;
  const at = tracks.indexOf(timeline.trackOf(chosen));
  useLayoutEffect(() => {
    if (!grid.current || at < 0) return;
    const y = at * ROW_HEIGHT;
    const { scrollTop, clientHeight } = grid.current;
    grid.current.scrollTop = Math.min(y, Math.max(scrollTop, y + ROW_HEIGHT - clientHeight));
    setTop(grid.current.scrollTop);
  }, [choice, rows]);

  const page = Math.max(1, Math.floor(height / ROW_HEIGHT));
  const first = Math.max(0, Math.min(Math.floor(top / ROW_HEIGHT), tracks.length - page) - SPARE_ROWS);
  const inView = Array.from({ length: page + 2 * SPARE_ROWS + 1 }, (_, index) => first + index);
  const indexes = [...new Set([...inView, at])].sort((a, b) => a - b);

  const { shown, whole } = zoom;
  const scale = width / lengthOf(shown);
  const x = (time: number): number => (time - shown.from) * scale;
  const ticks = tracks.length > 0 ? ticksOf(shown, timeline.run.start ?? 0, width / 80) : [];
  const share = (ms: number): string => `${(100 * ms) / lengthOf(whole)}%`;

  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key === 'Enter') return document.getElementById('details')?.focus();
    const next = event.altKey || event.metaKey ? undefined : step(rows, chosen, event.key, page);
    if (!next) return;
    event.preventDefault();
    grid.current?.focus();
    choose(next);
  };
  // On a page that has just opened nothing has the focus, and the keys are the timeline's.
  useLayoutEffect(() => {
    const onStrayKey = (event: KeyboardEvent): unknown => event.target === document.body && onKeyDown(event);
    addEventListener('keydown', onStrayKey);
    return () => removeEventListener('keydown', onStrayKey);
  });

  return (
    <div class="lanes" {...gestures}>
      <div class="ruler" aria-hidden="true">
        <div ref={ruler}>
          {ticks.map(({ time, label }) => (
            <span style={{ left: `${x(time)}px` }}>{x(time) < width - 30 && label}</span>
          ))}
          {isRunning && <span class="now" style={{ left: `${x(now)}px` }} />}
          {zoom.isZoomed && (
            <i style={{ left: share(shown.from - whole.from), width: share(lengthOf(shown)) }} />
          )}
        </div>
      </div>
      <div
        id="lanes"
        ref={grid}
        role="grid"
        tabIndex={0}
        aria-label="Timeline"
        aria-describedby="keys"
        aria-rowcount={tracks.length}
        aria-activedescendant={at < 0 ? undefined : idOf(chosen)}
        onScroll={({ currentTarget }) => setTop(currentTarget.scrollTop)}
        onKeyDown={onKeyDown}
        onDblClick={() => chosen instanceof Bar && zoom.onto(chosen)}
      >
        <div role="rowgroup" style={{ height: `${tracks.length * ROW_HEIGHT}px` }}>
          {indexes.map((index) => {
            const track = tracks[index];
            return track && <Row key={track} {...{ track, index, rows, x, width }} />;
          })}
        </div>
      </div>
      {rows.isFiltered && tracks.length === 0 && (
        <p class="empty" role="status">
          No event matches. Give a type (<code>task</code>), a topic (<code>task:failed</code>), a prefix (
          <code>agent:*</code>) or a task’s id.
        </p>
      )}
    </div>
  );
}
