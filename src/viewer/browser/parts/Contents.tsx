import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import type { EmittedEvent, HarnessEvent } from '../../../events/HarnessEvent';
import { formatCost } from '../../../sinks/figures';
import { Bar, barState, type Item } from '../model/Bar';
import { BAR_STATE_LABELS, barDuration, pluralize, toLine, toText } from '../model/labels';
import { parseDiff, type PatchFile, type PatchLine } from '../model/parseDiff';
import { marbleKind } from '../model/Rows';
import { elementId, usePage } from './PageContext';
import { Description, Fold, Paged, Text } from './widgets';

/** A bar's input, the events and bars inside it, and its result. */
export function Contents({ bar, isNested }: { bar: Bar; isNested?: boolean }): VNode {
  const { opening, closing, error, contents } = bar;
  const isRootCause = !contents.some((item) => item instanceof Bar && item.outcome === 'failed');
  const errorLook = bar.outcome === 'failed' ? 'error' : 'prose';
  const expanded = findItemToExpand(bar);
  return (
    <div class="story">
      {error && (!isNested || isRootCause) && (
        <Text value={error} look={errorLook} lines={isRootCause ? 30 : 4} />
      )}
      {opening?.topic === 'agent:session_start' && (
        <>
          {opening.systemPrompt && (
            <Fold title="System prompt">{() => <Text value={opening.systemPrompt} />}</Fold>
          )}
          <Fold title="Prompt" isOpen={!isNested}>
            {() => <Text value={opening.prompt} lines={12} />}
          </Fold>
        </>
      )}
      {opening?.topic === 'agent:tool_call' && <Text title="Input" value={opening.input} />}
      <Paged items={contents} size={100}>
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
          <Text title="Output" value={closing.output || 'It printed nothing.'} />
          {closing.patch && <Diff patch={closing.patch} />}
        </>
      )}
      {closing?.topic === 'agent:session_end' && bar.kind !== 'tool' && (
        <>
          {!hasText(contents, closing.output) && <Text title="Reply" value={closing.output} look="prose" />}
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
      <small>{[formatCost(bar.tally), barDuration(bar, now)].filter(Boolean).join(' · ')}</small>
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

/** The item to expand at first: the last attempt, or else the work that is running, failed, or made the changes. */
function findItemToExpand({ contents, attempts, outcome, kind }: Bar): Item | undefined {
  if (kind === 'call' || kind === 'narration') return undefined;
  const bars = contents.filter((item) => item instanceof Bar);
  const hasChanges = (bar: Bar): boolean =>
    bar.contents.some((item) => !(item instanceof Bar) && item.topic === 'agent:changes');
  if (outcome === 'complete') return attempts.at(-1) ?? bars.findLast(hasChanges);
  return attempts.at(-1) ?? bars.findLast((bar) => bar.outcome !== 'complete') ?? bars.at(-1);
}

function hasText(contents: Item[], text: string): boolean {
  return contents.some(
    (item) => !(item instanceof Bar) && item.topic === 'agent:text' && toText(item.text) === toText(text),
  );
}

/** An event that happens inside a bar. */
export function EventEntry({ event }: { event: HarnessEvent }): VNode {
  if (event.topic === 'agent:changes') return <Diff patch={event.patch} />;
  return (
    <div class="entry">
      <i class={`dot ${marbleKind(event)}`} role="img" aria-label={event.topic} title={event.topic} />
      <div>{renderEventBody(event)}</div>
    </div>
  );
}

function renderEventBody(event: HarnessEvent): VNode {
  switch (event.topic) {
    case 'agent:narrative':
      return <Text value={event.text} look="narrative" />;
    case 'agent:text':
    case 'agent:tool_progress':
      return <Text value={event.text} look="prose" />;
    case 'agent:thinking':
      return <Text title="Thinking" value={event.text} look="prose" lines={4} />;
    case 'harness:status':
      return <Text value={event.message} look="prose" lines={event.attempt ? 1 : 8} />;
    case 'harness:plan':
      return <p>Planned {pluralize(event.tasks.length, 'task')}.</p>;
    case 'harness:memo':
      return (
        <>
          <Text title={toLine(event.callId)} value={event.value} />
          {event.patch && <Diff patch={event.patch} />}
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

const OPEN_FILES = 5;
const MAX_LINE_LENGTH = 2000;

function Diff({ patch }: { patch: string }): VNode {
  const files = useMemo(() => parseDiff(toText(patch)), [patch]);
  return (
    <Paged items={files} size={50}>
      {(file, index) => (
        <Fold title={renderFileTitle(file)} isOpen={index < OPEN_FILES}>
          {() => (
            <div class="diff">
              <Paged items={file.lines} size={100}>
                {renderDiffLine}
              </Paged>
            </div>
          )}
        </Fold>
      )}
    </Paged>
  );
}

function renderFileTitle({ path, lines }: PatchFile): VNode {
  const count = (kind: PatchLine['kind']): number => lines.filter((line) => line.kind === kind).length;
  return (
    <>
      <i class="dot changes" />
      <code>{path}</code>
      <small class="complete">+{count('added')}</small>
      <small class="failed">−{count('removed')}</small>
    </>
  );
}

function renderDiffLine({ kind, text, number }: PatchLine): VNode {
  const Tag = kind === 'added' ? 'ins' : kind === 'removed' ? 'del' : 'span';
  return (
    <div class={kind} data-number={number}>
      <Tag>{text.length > MAX_LINE_LENGTH ? `${text.slice(0, MAX_LINE_LENGTH)}…` : text}</Tag>
    </div>
  );
}
