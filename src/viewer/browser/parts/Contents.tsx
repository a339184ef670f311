import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import type { EmittedEvent, HarnessEvent } from '../../../events/HarnessEvent';
import { formatCost } from '../../../sinks/figures';
import { Bar, barState, type Item } from '../model/Bar';
import { findCause } from '../model/failures';
import { findVerdict } from '../model/findVerdict';
import { BAR_STATE_LABELS, barDuration, describeCommand, pluralize, toLine, toText } from '../model/labels';
import { marbleKind } from '../model/Rows';
import { Diff } from './Changes';
import { elementId, usePage } from './PageContext';
import { parseObject, Results } from './Results';
import { Description, Fields, Fold, Paged, Section, Text } from './widgets';

/** What a bar came to, then its input, the events and bars inside it, and its reply. */
export function Contents({ bar, isNested }: { bar: Bar; isNested?: boolean }): VNode {
  const { opening, closing, error, contents } = bar;
  const isRootCause = !contents.some((item) => item instanceof Bar && hasGoneWrong(item));
  const steps = useMemo(
    () => contents.filter((item) => !isInResults(item, bar)),
    [contents, contents.length, closing, bar.document],
  );
  const result = findResult(bar);
  const errorLook = bar.outcome === 'failed' ? 'error' : 'prose';
  const expanded = findCause(bar) ? undefined : findItemToExpand(bar);
  return (
    <div class="story">
      {error && (!isNested || isRootCause) && (
        <Text value={error} look={errorLook} lines={isRootCause ? 30 : 1} />
      )}
      <Results bar={bar} />
      {bar.lane === bar && steps.length > 0 && <h3>Steps</h3>}
      {opening?.topic === 'agent:session_start' && (
        <>
          {opening.systemPrompt && (
            <Fold title="System prompt">{() => <Text value={opening.systemPrompt} />}</Fold>
          )}
          <Fold title="Prompt" isOpen={!isNested && !bar.document && !bar.verdict}>
            {() => <Text value={opening.prompt} lines={12} />}
          </Fold>
        </>
      )}
      {opening?.topic === 'agent:tool_call' && <Text title="Input" value={opening.input} />}
      <Paged items={steps} size={100}>
        {(item) =>
          item instanceof Bar ? (
            <NestedBar key={elementId(item)} bar={item} isOpen={item === expanded} />
          ) : (
            <EventEntry key={elementId(item)} event={item} />
          )
        }
      </Paged>
      {closing?.topic === 'agent:tool_result' && <Text title="Result" value={closing.output} />}
      {closing?.topic === 'validation:complete' && (
        <>
          <Text title="Output" value={closing.output || 'It printed nothing.'} lines={20} isFromEnd />
          {closing.patch && <Diff patches={[String(closing.patch)]} />}
        </>
      )}
      {closing?.topic === 'agent:session_end' && bar.kind !== 'tool' && (
        <>
          {!hasText(contents, closing.output) && <Words title="Reply" text={closing.output} call={bar} />}
          <Text title="Denied tools" value={closing.deniedTools?.join(', ')} look="prose" />
        </>
      )}
      {result !== undefined && (
        <Section title="Result">
          <Fields value={result} />
        </Section>
      )}
    </div>
  );
}

/** A bar inside another: a link if it has its own lane, and otherwise a collapsible section. */
function NestedBar({ bar, isOpen }: { bar: Bar; isOpen: boolean }): VNode {
  const { now, isRunning, reveal } = usePage();
  const state = barState(bar, isRunning);
  const title = (
    <>
      <i class={`sign ${state}`} role="img" aria-label={BAR_STATE_LABELS[state]} />
      <b>{toLine(bar.name)}</b>
      <span>
        <Description bar={bar} />
      </span>
      <small>
        {[bar.isThrownAway && 'thrown away', formatCost(bar.used), barDuration(bar, now)]
          .filter(Boolean)
          .join(' · ')}
      </small>
    </>
  );
  return bar.lane === bar ? (
    <button class="summary" onClick={() => reveal(bar)}>
      {title}
    </button>
  ) : (
    <Fold title={title} isOpen={isOpen}>
      {() => <Contents bar={bar} isNested />}
    </Fold>
  );
}

function findResult({ closing }: Bar): unknown {
  if (closing?.topic === 'harness:complete') return closing.result;
  return closing?.topic === 'task:complete' || closing?.topic === 'phase:complete' ? closing.data : undefined;
}

function hasGoneWrong({ outcome, verdict }: Bar): boolean {
  return outcome === 'failed' || verdict?.passed === false;
}

/** The item to expand at first: the last attempt, or else the work that is running or went wrong. */
function findItemToExpand({ contents, attempts, outcome, kind }: Bar): Item | undefined {
  if (kind === 'call' || kind === 'narration' || outcome === 'complete') return undefined;
  const bars = contents.filter((item) => item instanceof Bar);
  return (
    attempts.at(-1) ?? bars.findLast((bar) => bar.outcome !== 'complete' || hasGoneWrong(bar)) ?? bars.at(-1)
  );
}

/** Whether `Results` shows all that this item of a bar holds. */
function isInResults(item: Item, bar: Bar): boolean {
  if (item instanceof Bar) return false;
  return (
    item.topic === 'agent:changes' || (item.topic === 'agent:text' && omitResults(item.text, bar) === '')
  );
}

/** What a call said, without the verdict or the document. */
function omitResults(text: string, { verdict, document, closing }: Bar): string {
  const words = toText(text);
  if (verdict) return findVerdict(words)?.prose ?? words;
  return document && closing?.topic === 'agent:session_end' && text === closing.output ? '' : words;
}

function Words({ title, text, call }: { title?: string; text: string; call: Bar }): VNode {
  const words = omitResults(text, call);
  const data = parseObject(words);
  return data ? <Fields value={data} /> : <Text title={title} value={words} look="prose" />;
}

function hasText(contents: Item[], text: string): boolean {
  return contents.some(
    (item) => !(item instanceof Bar) && item.topic === 'agent:text' && toText(item.text) === toText(text),
  );
}

/** An event that happens inside a bar. */
export function EventEntry({ event }: { event: HarnessEvent }): VNode {
  if (event.topic === 'agent:changes') return <Diff patches={[String(event.patch)]} />;
  return (
    <div class="entry">
      <i class={`dot ${marbleKind(event)}`} role="img" aria-label={event.topic} title={event.topic} />
      <div>
        <EventBody event={event} />
      </div>
    </div>
  );
}

function EventBody({ event }: { event: HarnessEvent }): VNode {
  const { timeline } = usePage();
  switch (event.topic) {
    case 'agent:narrative':
      return <Text value={event.text} look="narrative" />;
    case 'agent:text':
      return <Words text={event.text} call={timeline.findBar(event)} />;
    case 'agent:tool_progress':
      return <Text value={event.text} look="prose" />;
    case 'agent:thinking':
      return <Text title="Thinking" value={event.text} look="prose" lines={4} />;
    case 'harness:status':
      return <Text value={event.message} look="prose" lines={event.attempt ? 1 : 8} />;
    case 'harness:command':
      return <Text value={describeCommand(event)} look="prose" />;
    case 'harness:question':
      return (
        <>
          <Text title="Question" value={event.text} look="prose" />
          <Fields value={event.details} />
        </>
      );
    case 'harness:answer':
      if (event.cancelled) return <p>The question “{toLine(event.text)}” was left open.</p>;
      return <Text title={toLine(event.text)} value={event.error?.message ?? event.value} look="prose" />;
    case 'harness:plan':
      return <p>Planned {pluralize(event.tasks.length, 'task')}.</p>;
    case 'harness:memo':
      return (
        <>
          <Text title={toLine(event.callId)} value={event.value} />
          {event.patch && <Diff patches={[String(event.patch)]} />}
        </>
      );
    case 'step':
      return (
        <>
          <b>{toLine(event.step)}</b>
          <Text title="Input" value={event.input} />
          <Text title="Output" value={event.output} />
        </>
      );
    default:
      return (
        <>
          <b>{event.topic}</b>
          <Text value={(event as unknown as EmittedEvent).data} />
        </>
      );
  }
}
