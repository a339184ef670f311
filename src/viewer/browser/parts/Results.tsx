import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import type { ReviewResult } from '../../../agents/verdict';
import { Bar, type Item, type RunDocument } from '../model/Bar';
import { findCause } from '../model/failures';
import { toText } from '../model/labels';
import { Diff, TaskChanges } from './Changes';
import { Markdown } from './Markdown';
import { usePage } from './PageContext';
import { Fields, Fold, Section, Text } from './widgets';

/** What a bar came to: its documents, its verdict or failed check, and its changes. They stand before its steps. */
export function Results({ bar }: { bar: Bar }): VNode {
  const { timeline } = usePage();
  const { kind, work, document, outcome, contents } = bar;
  const documents =
    bar.lane === bar ? timeline.documents.all.filter(({ author }) => author.ancestors.includes(bar)) : [];
  const cause = findCause(bar);
  const review = cause ?? (kind === 'task' && outcome === 'complete' ? findLastReview(bar) : bar);
  const patches = useMemo(
    () => contents.filter(isChanges).map(({ patch }) => String(patch)),
    [contents, contents.length],
  );
  return (
    <>
      {documents.length > 0 && <DocumentList documents={documents} />}
      {cause?.closing?.topic === 'validation:complete' && (
        <Text title="The check’s output" value={cause.closing.output} lines={15} isFromEnd />
      )}
      {review?.verdict && (
        <Section title={document?.name ?? `${review.name}’s verdict`}>
          <Verdict {...review.verdict} />
        </Section>
      )}
      {document && !bar.verdict && (
        <Section title={document.name}>
          <DocumentText text={document.text} />
        </Section>
      )}
      {work && <TaskChanges work={work} isFolded={outcome === 'failed'} />}
      {patches.length > 0 && (
        <Section title={bar.isThrownAway ? 'Changes, thrown away' : 'Changes'}>
          <Diff patches={patches} />
        </Section>
      )}
    </>
  );
}

function isChanges(item: Item): item is Extract<Item, { topic: 'agent:changes' }> {
  return !(item instanceof Bar) && item.topic === 'agent:changes';
}

function findLastReview({ current }: Bar): Bar | undefined {
  return current.contents.findLast((item): item is Bar => item instanceof Bar && item.verdict !== undefined);
}

function Verdict({ passed, feedback }: ReviewResult): VNode {
  const state = passed ? 'complete' : 'rejected';
  return (
    <div class={`verdict ${state}`}>
      <b>
        <i class={`sign ${state}`} /> {passed ? 'Passed' : 'Rejected'}
      </b>
      <Markdown text={toText(feedback)} />
    </div>
  );
}

function DocumentList({ documents }: { documents: RunDocument[] }): VNode {
  const names = documents.map(({ name }) => name);
  const expanded = ['verification.md', 'plan.md'].find((name) => names.includes(name)) ?? names[0];
  return (
    <Section title="Documents">
      {documents.map((document) => (
        <Fold key={document.name} title={renderDocumentTitle(document)} isOpen={document.name === expanded}>
          {() =>
            document.author.verdict ? (
              <Verdict {...document.author.verdict} />
            ) : (
              <DocumentText text={document.approvedText ?? document.text} />
            )
          }
        </Fold>
      ))}
    </Section>
  );
}

function renderDocumentTitle({ name, author, text, approvedText }: RunDocument): VNode {
  const approval = approvedText === text ? 'as approved' : 'as approved, with your edits';
  return (
    <>
      <i class="dot text" />
      <b>{name}</b>
      <span>{approvedText === undefined ? `by the ${author.name}` : approval}</span>
    </>
  );
}

/** A script that stands in for the Planner may give the tasks as JSON. */
function DocumentText({ text }: { text: string }): VNode {
  const data = parseObject(text);
  return <div class="document">{data ? <Fields value={data} /> : <Markdown text={text} />}</div>;
}

/** The object that a text holds, if it is JSON and nothing else. */
export function parseObject(text: string): object | undefined {
  try {
    return /^\s*\{/.test(text) ? (JSON.parse(text) as object) : undefined;
  } catch {
    return undefined;
  }
}
