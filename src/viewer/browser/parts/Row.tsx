import type { HTMLAttributes, VNode } from 'preact';
import type { HarnessEvent } from '../../../events/HarnessEvent';
import { type Bar, endOf, type Item, startOf, type Track } from '../model/Bar';
import type { Rows } from '../model/Rows';
import { gistOf } from '../model/textOf';
import { type Drawn, thinned } from '../model/thinned';
import { stateOfBar } from '../model/View';
import { descriptionOf, durationOf, isReused, labelOfBar, labelOfEvent, toneOf, TONES } from '../model/words';
import { Description } from './Description';
import { idOf } from './idOf';
import { useScene } from './Scene';

/** As in lanes.css. */
export const ROW_HEIGHT = 52;

interface Props {
  track: Track;
  index: number;
  rows: Rows;
  /** Where a time lies, in pixels. */
  x: (time: number) => number;
  width: number;
}

/** One track: calls and checks above, and below them the lane's line with its marbles. */
export function Row({ track, index, rows, x, width }: Props): VNode {
  const { timeline, now, isRunning, chosen, choose } = useScene();
  const { lane } = track;
  const isFirst = track === lane.track;
  const left = (item: Item): number => x(startOf(item));
  const right = (bar: Bar): number => x(endOf(bar, now));

  const cell = (item: Item, label: string, count = 1): HTMLAttributes<HTMLDivElement> => ({
    id: idOf(item),
    title: count > 1 ? `${label} (and ${count - 1} more: zoom in)` : label,
    'aria-label': label,
    'aria-selected': item === chosen,
    onClick: () => choose(item),
  });
  const inView = (bars: Bar[]): Drawn<Bar>[] => {
    const rank = (bar: Bar): number => (bar === chosen ? 2 : Number(bar.outcome === 'failed'));
    return thinned(bars, { left, right, rank, width, room: 6 });
  };
  const bars = (list: Bar[], shape: 'bar' | 'line'): VNode[] =>
    inView(list).map(({ item: bar, count }) => {
      const from = Math.max(left(bar), -2);
      const length = Math.max(Math.min(right(bar), width + 8) - from - 1, count > 1 ? 6 : 3);
      const tint = bar.kind === 'call' && `agent${tintOf(bar.name)}`;
      const classes = [shape, bar.kind, stateOfBar(bar, isRunning), tint, isReused(bar) && 'reused'];
      // A lane's own line is its header over again.
      const role = bar === lane ? { 'aria-hidden': true, id: undefined } : ({ role: 'gridcell' } as const);
      return (
        <div
          {...cell(bar, labelOfBar(bar, now, isRunning), count)}
          {...role}
          class={classes.filter(Boolean).join(' ')}
          style={{ left: `${from}px`, width: `${length}px` }}
        >
          {shape === 'bar' && captionOf(bar, length)}
        </div>
      );
    });
  const rank = (event: HarnessEvent): number => (event === chosen ? Infinity : TONES.indexOf(toneOf(event)));
  const marbles = thinned(rows.marblesOf(track), { left, right: left, rank, width, room: 10 });

  const classes = [
    `row of-${lane.kind}`,
    track.bars.length === 0 && 'bare',
    track === timeline.trackOf(chosen) && 'current',
    rows.query.selectors.length > 0 && 'filtered',
  ];
  return (
    <div
      role="row"
      aria-rowindex={index + 1}
      class={classes.filter(Boolean).join(' ')}
      style={{ top: `${index * ROW_HEIGHT}px` }}
    >
      {isFirst ? (
        <div
          role="rowheader"
          class="label"
          {...cell(lane, headingOf(lane, labelOfBar(lane, now, isRunning)))}
        >
          <Label lane={lane} />
        </div>
      ) : (
        <div role="rowheader" class="label" aria-label={`${gistOf(lane.name)}, at the same time`} />
      )}
      <div class="track" role="none">
        {isFirst &&
          lane.start !== undefined &&
          bars(lane.attempts.length > 0 ? lane.attempts : [lane], 'line')}
        {bars(track.waits, 'line')}
        {bars(track.bars, 'bar')}
        {marbles.map(({ item: event, count }) => {
          const attempt =
            event.topic === 'harness:status' && typeof event.attempt === 'number' && event.attempt;
          return (
            <div
              role="gridcell"
              {...cell(event, labelOfEvent(event), count)}
              class={`marble dot ${toneOf(event)}${attempt ? ' numbered' : count > 1 ? ' crowd' : ''}`}
              style={{ left: `${left(event)}px` }}
            >
              {attempt}
            </div>
          );
        })}
      </div>
    </div>
  );
}

function Label({ lane }: { lane: Bar }): VNode {
  const { now, isRunning } = useScene();
  const depth = lane.ancestors.filter(({ kind }) => kind === 'phase' || kind === 'task').length;
  const state = stateOfBar(lane, isRunning);
  const about = lane.kind === 'task' ? descriptionOf(lane) : lane.kind;
  return (
    <>
      <i class={`sign ${state}`} style={{ marginLeft: `${Math.min(depth, 6) * 12}px` }} />
      <span>
        <b>{gistOf(lane.name)}</b>
        <small>{state === 'planned' ? 'not started' : <Description text={about} />}</small>
      </span>
      <time>{durationOf(lane, now)}</time>
    </>
  );
}

/** A name where there is room, and else a mark, so that colour alone never tells how work went. */
function captionOf({ kind, name, outcome }: Bar, length: number): VNode | false {
  const isMarked = outcome === 'failed' || (kind === 'check' && outcome === 'complete');
  const isNamed = length > (isMarked ? 70 : 32);
  return (
    length > 12 && (
      <>
        {isMarked && <i class={`sign ${outcome}`} />}
        {isNamed && <span>{gistOf(name, 100)}</span>}
      </>
    )
  );
}

function headingOf(lane: Bar, label: string): string {
  return [label, descriptionOf(lane)].filter(Boolean).join(': ');
}

/** An agent has the same colour in every run. */
function tintOf(agent: string): number {
  const known = ['Coder', 'Reviewer', 'Planner'].indexOf(agent);
  return known >= 0 ? known : [...agent].reduce((sum, letter) => sum + letter.charCodeAt(0), 0) % 4;
}
