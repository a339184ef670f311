import type { HTMLAttributes, VNode } from 'preact';
import type { HarnessEvent } from '../../../events/HarnessEvent';
import { type Bar, type BarState, barState, endTime, type Item, startTime, type Track } from '../model/Bar';
import { clusterItems } from '../model/clusterItems';
import {
  barDuration,
  barLabel,
  describeBar,
  describeDependencies,
  describeUnstarted,
  eventLabel,
  toLine,
} from '../model/labels';
import { marbleKind, marbleRank, type Rows } from '../model/Rows';
import { elementId, usePage } from './PageContext';
import { Description } from './widgets';

/** Must match lanes.css. */
export const ROW_HEIGHT = 52;

interface Props {
  track: Track;
  index: number;
  rows: Rows;
  /** Converts a time to pixels. */
  x: (time: number) => number;
  width: number;
}

/** One track: calls and checks above, and below them the lane's line with its marbles. */
export function Row({ track, index, rows, x, width }: Props): VNode {
  const { timeline, now, isRunning, selected, select } = usePage();
  const { lane } = track;
  const isFirst = track === lane.track;
  const left = (item: Item): number => x(startTime(item));
  const right = (bar: Bar): number => x(endTime(bar, now));

  const cellProps = (item: Item, label: string, count = 1): HTMLAttributes<HTMLDivElement> => ({
    id: elementId(item),
    title: count > 1 ? `${label} (and ${count - 1} more: zoom in)` : label,
    'aria-label': label,
    'aria-selected': item === selected,
    onClick: () => select(item),
  });
  const rankBar = (bar: Bar): number => (bar === selected ? 2 : Number(isBad(barState(bar, isRunning))));
  const renderBars = (list: Bar[], shape: 'bar' | 'line'): VNode[] =>
    clusterItems(list, { left, right, rank: rankBar, width, minWidth: 6 }).map(({ item: bar, count }) => {
      const from = Math.max(left(bar), -2);
      const length = Math.max(Math.min(right(bar), width + 8) - from - 1, count > 1 ? 6 : 3);
      const tint = bar.kind === 'call' && `agent${colourIndex(bar.name)}`;
      const classes = [
        shape,
        bar.kind,
        barState(bar, isRunning),
        tint,
        bar.isReused && 'reused',
        bar.isThrownAway && 'thrown-away',
      ];
      // A lane's own line repeats its header, so screen readers skip it.
      const role = bar === lane ? { 'aria-hidden': true, id: undefined } : ({ role: 'gridcell' } as const);
      return (
        <div
          {...cellProps(bar, barLabel(bar, now, isRunning), count)}
          {...role}
          class={classes.filter(Boolean).join(' ')}
          style={{ left: `${from}px`, width: `${length}px` }}
        >
          {shape === 'bar' && renderCaption(bar, barState(bar, isRunning), length)}
        </div>
      );
    });
  const rank = (event: HarnessEvent): number => (event === selected ? Infinity : marbleRank(event));
  const marbles = clusterItems(rows.marblesIn(track), { left, right: left, rank, width, minWidth: 10 });

  const laneLines = lane.attempts.length > 0 ? lane.attempts : [lane];
  const summary = [barLabel(lane, now, isRunning), describeDependencies(lane)].filter(Boolean).join(', ');
  const heading = [summary, describeBar(lane)].filter(Boolean).join(': ');
  const classes = [
    `row of-${lane.kind}`,
    track.bars.length === 0 && 'bare',
    track === timeline.findTrack(selected) && 'current',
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
        <div role="rowheader" class="label" {...cellProps(lane, heading)}>
          <Label lane={lane} />
        </div>
      ) : (
        <div role="rowheader" class="label" aria-label={`${toLine(lane.name)}, at the same time`} />
      )}
      <div class="track" role="none">
        {isFirst && lane.start !== undefined && renderBars(laneLines, 'line')}
        {lane.start === undefined && (
          <p class={`why ${barState(lane, isRunning)}`} aria-hidden="true" onClick={() => select(lane)}>
            {describeUnstarted(lane)}
          </p>
        )}
        {renderBars(track.waits, 'line')}
        {renderBars(track.bars, 'bar')}
        {marbles.map(({ item: event, count }) => {
          const attempt =
            event.topic === 'harness:status' && typeof event.attempt === 'number' && event.attempt;
          return (
            <div
              role="gridcell"
              {...cellProps(event, eventLabel(event), count)}
              class={`marble dot ${marbleKind(event)}${attempt ? ' numbered' : count > 1 ? ' crowd' : ''}`}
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
  const { now, isRunning } = usePage();
  const depth = lane.ancestors.filter(({ kind }) => kind === 'phase' || kind === 'task').length;
  const state = barState(lane, isRunning);
  const about = lane.kind === 'task' ? <Description bar={lane} /> : lane.kind;
  return (
    <>
      <i class={`sign ${state}`} style={{ marginLeft: `${Math.min(depth, 6) * 12}px` }} />
      <span>
        <p>
          <b>{toLine(lane.name)}</b> <small>{describeDependencies(lane)}</small>
        </p>
        <small>{about}</small>
      </span>
      <time>{barDuration(lane, now)}</time>
    </>
  );
}

/** A bar's name if it fits, and an icon, so that colour is never the only sign of the outcome. */
function renderCaption({ kind, name, document }: Bar, state: BarState, length: number): VNode | false {
  const isMarked = isBad(state) || (kind === 'check' && state === 'complete');
  const isNamed = length > (isMarked ? 70 : 32);
  return (
    length > 12 && (
      <>
        {isMarked && <i class={`sign ${state}`} />}
        {isNamed && <span>{document?.name ?? toLine(name, 100)}</span>}
      </>
    )
  );
}

function isBad(state: BarState): boolean {
  return state === 'failed' || state === 'rejected';
}

/** An agent has the same colour in every run. */
function colourIndex(agent: string): number {
  const known = ['Coder', 'Reviewer', 'Planner'].indexOf(agent);
  return known >= 0 ? known : [...agent].reduce((sum, letter) => sum + letter.charCodeAt(0), 0) % 4;
}
