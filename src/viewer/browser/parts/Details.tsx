import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { HarnessEvent } from '../../../events/HarnessEvent';
import { formatCost, formatTokens } from '../../../sinks/figures';
import { Bar, barState, type Item, startTime } from '../model/Bar';
import { BAR_STATE_LABELS, barDuration, describeBar, describeUnstarted, toLine } from '../model/labels';
import { formatOffset } from '../model/Period';
import { isBarEdge } from '../model/Timeline';
import { Contents, EventEntry } from './Contents';
import { TaskControls } from './Controls';
import { Dependencies } from './Dependencies';
import { elementId, usePage } from './PageContext';
import { Description, Fold, Terms, Text } from './widgets';

/** The side pane, which shows the selected item. On a narrow screen it lies below the lanes, or is raised over them. */
export function Details({ isRaised, onLower }: { isRaised: boolean; onLower: () => void }): VNode {
  const { timeline, selected, isRunning, takesCommands, reveal } = usePage();
  const bar = selected instanceof Bar ? selected : timeline.findBar(selected);
  const item = selected instanceof Bar || isShownAsBar(selected, bar) ? bar : selected;
  const state = barState(bar, isRunning);

  const task = item === bar ? bar.task : undefined;

  const pane = useRef<HTMLElement>(null);
  const hadFocus = pane.current?.contains(document.activeElement);
  useLayoutEffect(() => {
    pane.current?.scrollTo(0, 0);
    // The clicked link is gone, so keyboard focus would be lost.
    if (hadFocus) pane.current?.focus();
  }, [selected]);
  useLayoutEffect(() => {
    if (pane.current && getComputedStyle(pane.current).position === 'fixed') pane.current.focus();
  }, [selected, isRaised]);
  const leave = (): void => {
    onLower();
    document.getElementById('lanes')?.focus({ preventScroll: true });
  };

  return (
    <aside
      ref={pane}
      id="details"
      aria-label="Details"
      tabIndex={-1}
      class={isRaised ? 'raised' : undefined}
      // Above a raised pane lies its backdrop.
      onClick={({ target, currentTarget, clientY }) =>
        target === currentTarget && clientY < currentTarget.offsetTop && leave()
      }
      onKeyDown={({ key }) => key === 'Escape' && leave()}
    >
      <button class="square close" aria-label="Close the details" onClick={leave}>
        ✕
      </button>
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
          {task && <Dependencies task={task} />}
          {task && bar.start === undefined && (task.reason || task.state === 'waiting') && (
            <p>{describeUnstarted(bar)}</p>
          )}
          {task && takesCommands && ['running', 'pending'].includes(task.state) && (
            <TaskControls task={task} />
          )}
          {item instanceof Bar ? <Contents bar={item} /> : <EventEntry event={item} />}
          {!(selected instanceof Bar) && <Fold title="Event as JSON">{() => <Text value={selected} />}</Fold>}
        </div>
      )}
    </aside>
  );
}

/** True for an event that starts or ends a bar, and for a text that may hold its call's verdict or document. */
function isShownAsBar(event: HarnessEvent, { verdict, document }: Bar): boolean {
  if (event.topic === 'agent:text') return (verdict ?? document) !== undefined;
  return isBarEdge(event) || event.topic === 'agent:tool_call';
}

/** Whether a resume only repeats this, so that its place on the timeline is not when it happened. */
function isRepeated(item: Item): boolean {
  return (
    item instanceof Bar && (item.isReused || item.parent?.isReused === true || item.task?.isRepeat === true)
  );
}

function Facts({ item }: { item: Item }): VNode {
  const { timeline, now } = usePage();
  const offset = Math.max(0, startTime(item) - startTime(timeline.run));
  const precision = offset < 1000 ? 1 : offset < 60_000 ? 100 : 1000;
  const at =
    offset < Infinity &&
    item !== timeline.run &&
    !isRepeated(item) &&
    formatOffset(offset - (offset % precision));
  if (!(item instanceof Bar)) return <Terms class="facts" terms={{ At: at, Source: toLine(item.source) }} />;

  const { used, attempts, opening } = item;
  const call = opening?.topic === 'agent:session_start' ? opening : undefined;
  const terms = {
    Began: at,
    Took: barDuration(item, now),
    Attempts: attempts.length > 1 && String(attempts.length),
    Tokens: used.inputTokens + used.outputTokens > 0 && formatTokens(used),
    Cost: formatCost(used),
    Model: call?.model,
    Access: call?.access,
    Reused: isRepeated(item) && 'from the journal',
  };
  return <Terms class="facts" terms={terms} />;
}
