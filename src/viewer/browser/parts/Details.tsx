import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { cost, tokens } from '../../../sinks/figures';
import { Bar, type Item, startOf } from '../model/Bar';
import { offsetText } from '../model/Period';
import { gistOf } from '../model/textOf';
import { isEdge, type Timeline } from '../model/Timeline';
import { stateOfBar } from '../model/View';
import { descriptionOf, durationOf, isReused, STATES } from '../model/words';
import { Contents } from './Contents';
import { Description } from './Description';
import { Entry } from './Entry';
import { Fold } from './Fold';
import { idOf } from './idOf';
import { useScene } from './Scene';
import { Text } from './Text';

type Terms = Record<string, string | false | undefined>;

/** All that is known of the chosen item. */
export function Details(): VNode {
  const { timeline, chosen, isRunning, reveal } = useScene();
  const item = subjectOf(chosen, timeline);
  const bar = item instanceof Bar ? item : timeline.barOf(item);
  const state = stateOfBar(bar, isRunning);

  const pane = useRef<HTMLElement>(null);
  const hadFocus = pane.current?.contains(document.activeElement);
  useLayoutEffect(() => {
    pane.current?.scrollTo(0, 0);
    // The link that led here is gone, and the keyboard would lose its place.
    if (hadFocus) pane.current?.focus();
  }, [chosen]);

  return (
    <aside
      ref={pane}
      id="details"
      aria-label="Details"
      tabIndex={-1}
      onKeyDown={({ key }) => key === 'Escape' && document.getElementById('lanes')?.focus()}
    >
      {timeline.events.length > 0 && (
        <div key={idOf(chosen)}>
          <p class="crumbs">
            {[...bar.ancestors, ...(item === bar ? [] : [bar])].map((outer) => (
              <button class="link" onClick={() => reveal(outer)}>
                {gistOf(outer.name, 40)}
              </button>
            ))}
            <span>{item === bar ? bar.kind : 'event'}</span>
          </p>
          <div class="heading">
            <h2>{item instanceof Bar ? gistOf(item.name, 1000) : item.topic}</h2>
            {item === bar && bar.kind !== 'wait' && <span class={`badge ${state}`}>{STATES[state]}</span>}
          </div>
          {item === bar && descriptionOf(bar) && (
            <p class="about">
              {bar.kind === 'task' ? <Description text={descriptionOf(bar)} /> : descriptionOf(bar)}
            </p>
          )}
          <Facts item={item} />
          {item instanceof Bar ? <Contents bar={item} /> : <Entry event={item} />}
          {!(chosen instanceof Bar) && <Fold title="Event as JSON">{() => <Text value={chosen} />}</Fold>}
        </div>
      )}
    </aside>
  );
}

/** An event that starts or ends a bar says most as that bar. */
function subjectOf(item: Item, timeline: Timeline): Item {
  return !(item instanceof Bar) && (isEdge(item) || item.topic === 'agent:tool_call')
    ? timeline.barOf(item)
    : item;
}

function Facts({ item }: { item: Item }): VNode {
  const { timeline, now } = useScene();
  const offset = Math.max(0, startOf(item) - startOf(timeline.run));
  const at =
    offset < Infinity &&
    item !== timeline.run &&
    offsetText(offset - (offset % (offset < 1000 ? 1 : offset < 60_000 ? 100 : 1000)));
  const facts: Terms =
    item instanceof Bar ? { Began: at, ...factsOf(item, now) } : { At: at, Source: gistOf(item.source) };
  return (
    <dl class="facts">
      {Object.entries(facts).map(
        ([term, value]) =>
          value && (
            <div>
              <dt>{term}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

function factsOf(bar: Bar, now: number): Terms {
  const { tally, attempts, opening } = bar;
  const call = opening?.topic === 'agent:session_start' ? opening : undefined;
  return {
    Took: durationOf(bar, now),
    Attempts: attempts.length > 1 && String(attempts.length),
    Tokens: tally.inputTokens + tally.outputTokens > 0 && tokens(tally),
    Cost: cost(tally),
    Model: call?.model,
    Access: call?.access,
    Reused: isReused(bar) && 'from the journal',
  };
}
