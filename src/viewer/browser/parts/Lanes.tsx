import type { HTMLAttributes, RefObject, VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { Bar, type Item } from '../model/Bar';
import { axisTicks, periodLength, shiftPeriod, zoomPeriod } from '../model/Period';
import type { Rows } from '../model/Rows';
import { elementId, usePage } from './PageContext';
import { Row, ROW_HEIGHT } from './Row';
import type { Zoom } from './useZoom';

type Props = { rows: Rows; zoom: Zoom; selection: { item: Item } };
type ElementRef = RefObject<HTMLElement | null>;

const OVERSCAN_ROWS = 2;
const DRAG_PIXELS = 4;

/** The timeline. Renders only the rows in view, plus the selected row, which screen readers need. */
export function Lanes({ rows, zoom, selection }: Props): VNode {
  const { timeline, now, isRunning, selected, select } = usePage();
  const [grid, ruler] = [useRef<HTMLDivElement>(null), useRef<HTMLDivElement>(null)];
  const [{ height }, { width }] = [useSize(grid), useSize(ruler)];
  const [top, setTop] = useState(0);
  const gestures = useGestures(ruler, zoom);

  const { tracks } = rows;
  const selectedRow = tracks.indexOf(timeline.findTrack(selected));
  useLayoutEffect(() => {
    if (!grid.current || selectedRow < 0) return;
    const y = selectedRow * ROW_HEIGHT;
    const { scrollTop, clientHeight } = grid.current;
    grid.current.scrollTop = Math.min(y, Math.max(scrollTop, y + ROW_HEIGHT - clientHeight));
    setTop(grid.current.scrollTop);
  }, [selection, rows]);

  const page = Math.max(1, Math.floor(height / ROW_HEIGHT));
  const first = Math.max(0, Math.min(Math.floor(top / ROW_HEIGHT), tracks.length - page) - OVERSCAN_ROWS);
  const inView = Array.from({ length: page + 2 * OVERSCAN_ROWS + 1 }, (_, index) => first + index);
  const indexes = [...new Set([...inView, selectedRow])].sort((a, b) => a - b);

  const { shown, whole } = zoom;
  const scale = width / periodLength(shown);
  const x = (time: number): number => (time - shown.from) * scale;
  const ticks = tracks.length > 0 ? axisTicks(shown, timeline.run.start ?? 0, width / 80) : [];
  const share = (ms: number): string => `${(100 * ms) / periodLength(whole)}%`;

  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key === 'Enter') return document.getElementById('details')?.focus();
    const next = event.altKey || event.metaKey ? undefined : rows.navigate(selected, event.key, page);
    if (!next) return;
    event.preventDefault();
    grid.current?.focus();
    select(next, true);
  };
  // Nothing has the focus on a page that has just opened, so the timeline takes those keys.
  useLayoutEffect(() => {
    const onBodyKey = (event: KeyboardEvent): unknown => event.target === document.body && onKeyDown(event);
    addEventListener('keydown', onBodyKey);
    return () => removeEventListener('keydown', onBodyKey);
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
            <i style={{ left: share(shown.from - whole.from), width: share(periodLength(shown)) }} />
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
        aria-activedescendant={selectedRow < 0 ? undefined : elementId(selected)}
        onScroll={({ currentTarget }) => setTop(currentTarget.scrollTop)}
        onKeyDown={onKeyDown}
        onDblClick={() => selected instanceof Bar && zoom.onto(selected)}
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

/** Ctrl and the wheel, or a pinch, zooms. A drag or a sideways scroll pans. */
function useGestures(ruler: ElementRef, { change, isZoomed }: Zoom): HTMLAttributes<HTMLDivElement> {
  const lastX = useRef(0);
  const box = (): DOMRect => (ruler.current as HTMLElement).getBoundingClientRect();
  const pan = (pixels: number): void => {
    const share = pixels / box().width;
    change((shown) => shiftPeriod(shown, share * periodLength(shown)));
  };

  return {
    onWheel(event) {
      const { deltaX, deltaY, clientX } = event;
      if (event.ctrlKey || event.metaKey) {
        const share = Math.max(0, (clientX - box().left) / box().width);
        const factor = Math.exp(-Math.max(-50, Math.min(deltaY, 50)) / 100);
        change((shown) => zoomPeriod(shown, factor, shown.from + share * periodLength(shown)));
      } else if (event.shiftKey || Math.abs(deltaX) > Math.abs(deltaY)) pan(deltaX || deltaY);
      else return;
      event.preventDefault();
    },
    onPointerDown: ({ clientX }) => void (lastX.current = clientX),
    onPointerMove({ buttons, clientX, currentTarget, pointerId }) {
      if (buttons !== 1 || !isZoomed || Math.abs(clientX - lastX.current) < DRAG_PIXELS) return;
      // Capturing stops the end of a drag from clicking the bar where it began.
      currentTarget.setPointerCapture(pointerId);
      pan(lastX.current - clientX);
      lastX.current = clientX;
    },
  };
}

function useSize(ref: ElementRef): { width: number; height: number } {
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const element = ref.current as HTMLElement;
    const measure = (): void => setSize({ width: element.clientWidth, height: element.clientHeight });
    const observer = new ResizeObserver(measure);
    observer.observe(element);
    measure();
    return () => observer.disconnect();
  }, []);
  return size;
}
