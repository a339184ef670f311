import type { VNode } from 'preact';
import { cost } from '../../../sinks/figures';
import { Bar, type Item } from '../model/Bar';
import { gistOf, textOf } from '../model/textOf';
import { stateOfBar } from '../model/View';
import { descriptionOf, durationOf, STATES } from '../model/words';
import { Description } from './Description';
import { Diff } from './Diff';
import { Entry } from './Entry';
import { Fold } from './Fold';
import { idOf } from './idOf';
import { Paged } from './Paged';
import { useScene } from './Scene';
import { Text } from './Text';

/** What went into a bar, what happened in it, and what came of it. */
export function Contents({ bar, isInner }: { bar: Bar; isInner?: boolean }): VNode {
  const { opening, closing, error, story } = bar;
  const isCause = !story.some((item) => item instanceof Bar && item.outcome === 'failed');
  const telling = tellingIn(bar);
  return (
    <div class="story">
      {error && (!isInner || isCause) && (
        <Text value={error} look={bar.outcome === 'failed' ? 'error' : 'prose'} lines={isCause ? 30 : 4} />
      )}
      {opening?.topic === 'agent:session_start' && (
        <>
          {opening.systemPrompt && (
            <Fold title="System prompt">{() => <Text value={opening.systemPrompt} />}</Fold>
          )}
          <Fold title="Prompt" isOpen={!isInner}>
            {() => <Text value={opening.prompt} lines={12} />}
          </Fold>
        </>
      )}
      {opening?.topic === 'agent:tool_call' && <Text title="Input" value={opening.input} />}
      <Paged items={story} size={100}>
        {(item) =>
          item instanceof Bar ? (
            <Inner key={idOf(item)} bar={item} isOpen={item === telling} />
          ) : (
            <Entry key={idOf(item)} event={item} />
          )
        }
      </Paged>
      {closing?.topic === 'agent:tool_result' && <Text title="Result" value={closing.output} />}
      {closing?.topic === 'validation:complete' && (
        <>
          <Text title="Output" value={closing.output || 'It printed nothing.'} />
          {closing.patch && <Diff patch={closing.patch} />}
        </>
      )}
      {closing?.topic === 'agent:session_end' && bar.kind !== 'tool' && (
        <>
          {!isSaid(closing.output, story) && <Text title="Reply" value={closing.output} look="prose" />}
          <Text title="Denied tools" value={closing.deniedTools?.join(', ')} look="prose" />
        </>
      )}
      {(closing?.topic === 'task:complete' || closing?.topic === 'phase:complete') && (
        <Text title="Result" value={closing.data} />
      )}
      {closing?.topic === 'harness:complete' && <Text title="Result" value={closing.result} />}
    </div>
  );
}

/** A bar inside another. One with a lane of its own is a link to it, and any other unfolds. */
function Inner({ bar, isOpen }: { bar: Bar; isOpen: boolean }): VNode {
  const { now, isRunning, reveal } = useScene();
  const state = stateOfBar(bar, isRunning);
  const title = (
    <>
      <i class={`sign ${state}`} role="img" aria-label={STATES[state]} />
      <b>{gistOf(bar.name)}</b>
      <span>{bar.kind === 'task' ? <Description text={descriptionOf(bar)} /> : descriptionOf(bar)}</span>
      <small>{[cost(bar.tally), durationOf(bar, now)].filter(Boolean).join(' · ')}</small>
    </>
  );
  return bar.lane === bar ? (
    <button class="summary" onClick={() => reveal(bar)}>
      {title}
    </button>
  ) : (
    <Fold title={title} isOpen={isOpen}>
      {() => <Contents bar={bar} isInner />}
    </Fold>
  );
}

/** What starts unfolded: the last attempt, or else the work that is going on, has failed, or made the changes. */
function tellingIn({ story, attempts, outcome, kind }: Bar): Item | undefined {
  if (kind === 'call' || kind === 'narration') return undefined;
  const bars = story.filter((item) => item instanceof Bar);
  const hasChanges = (bar: Bar): boolean =>
    bar.story.some((item) => !(item instanceof Bar) && item.topic === 'agent:changes');
  if (outcome === 'complete') return attempts.at(-1) ?? bars.findLast(hasChanges);
  return attempts.at(-1) ?? bars.findLast((bar) => bar.outcome !== 'complete') ?? bars.at(-1);
}

function isSaid(reply: string, story: Item[]): boolean {
  return story.some(
    (item) => !(item instanceof Bar) && item.topic === 'agent:text' && textOf(item.text) === textOf(reply),
  );
}
