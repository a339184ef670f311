import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { formatCost, formatTokens } from '../../../sinks/figures';
import { Bar, barState, type Item, startTime } from '../model/Bar';
import { BAR_STATE_LABELS, barDuration, describeBar, toLine } from '../model/labels';
import { formatOffset } from '../model/Period';
import { isBarEdge } from '../model/Timeline';
import { Contents, EventEntry } from './Contents';
import { elementId, usePage } from './PageContext';
import { Description, Fold, Terms, Text } from './widgets';

/** The side pane, which shows the selected item. */
export function Details(): VNode {
  const { timeline, selected, isRunning, reveal } = usePage();
  const bar = selected instanceof Bar ? selected : timeline.findBar(selected);
  // An event that starts or ends a bar is shown as that bar.
  const item =
    selected instanceof Bar || isBarEdge(selected) || selected.topic === 'agent:tool_call' ? bar : selected;
  const state = barState(bar, isRunning);

  const pane = useRef<HTMLElement>(null);
  const hadFocus = pane.current?.contains(document.activeElement);
  useLayoutEffect(() => {
    pane.current?.scrollTo(0, 0);
    // The clicked link is gone, so keyboard focus would be lost.
    if (hadFocus) pane.current?.focus();
  }, [selected]);

  return (
    <aside
      ref={pane}
      id="details"
      aria-label="Details"
      tabIndex={-1}
      onKeyDown={({ key }) => key === 'Escape' && document.getElementById('lanes')?.focus()}
    >
      {timeline.events.length > 0 && (
        <div key={elementId(selected)}>
          <p class="crumbs">
            {[...bar.ancestors, ...(item === bar ? [] : [bar])].map((outer) => (
              <button class="link" onClick={() => reveal(outer)}>
                {toLine(outer.name, 40)}
              </button>
            ))}
            <span>{item === bar ? bar.kind : 'event'}</span>
          </p>
          <div class="heading">
            <h2>{item instanceof Bar ? toLine(item.name, 1000) : item.topic}</h2>
            {item === bar && bar.kind !== 'wait' && (
              <span class={`badge ${state}`}>{BAR_STATE_LABELS[state]}</span>
            )}
          </div>
          {item === bar && describeBar(bar) && (
            <p class="about">
              <Description bar={bar} />
            </p>
          )}
          <Facts item={item} />
          {item instanceof Bar ? <Contents bar={item} /> : <EventEntry event={item} />}
          {!(selected instanceof Bar) && <Fold title="Event as JSON">{() => <Text value={selected} />}</Fold>}
        </div>
      )}
    </aside>
  );
}

function Facts({ item }: { item: Item }): VNode {
  const { timeline, now } = usePage();
  const offset = Math.max(0, startTime(item) - startTime(timeline.run));
  const precision = offset < 1000 ? 1 : offset < 60_000 ? 100 : 1000;
  const at = offset < Infinity && item !== timeline.run && formatOffset(offset - (offset % precision));
  if (!(item instanceof Bar)) return <Terms class="facts" terms={{ At: at, Source: toLine(item.source) }} />;

  const { tally, attempts, opening } = item;
  const call = opening?.topic === 'agent:session_start' ? opening : undefined;
  const terms = {
    Began: at,
    Took: barDuration(item, now),
    Attempts: attempts.length > 1 && String(attempts.length),
    Tokens: tally.inputTokens + tally.outputTokens > 0 && formatTokens(tally),
    Cost: formatCost(tally),
    Model: call?.model,
    Access: call?.access,
    Reused: item.isReused && 'from the journal',
  };
  return <Terms class="facts" terms={terms} />;
}
