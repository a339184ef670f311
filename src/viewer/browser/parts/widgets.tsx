import type { ComponentChild, ComponentChildren, VNode } from 'preact';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { formatNumber } from '../../../sinks/figures';
import type { Bar } from '../model/Bar';
import { describeBar, toText } from '../model/labels';

interface TextProps {
  value: unknown;
  title?: string;
  look?: 'code' | 'prose' | 'narrative' | 'error';
  /** How many lines are shown at first. */
  lines?: number;
  /** Shows the last lines, and not the first. */
  isFromEnd?: boolean;
}

const LINE_LENGTH = 200;

/** Shows any value as text. Long text is cut, with a button to show more. */
export function Text({ value, title, look = 'code', lines = 30, isFromEnd }: TextProps): VNode | null {
  const [limit, setLimit] = useState(lines);
  const text = useMemo(() => toText(value).trimEnd(), [value]);
  const pre = useRef<HTMLPreElement>(null);
  if (text === '') return null;
  const shown = (
    isFromEnd
      ? text
          .slice(-limit * LINE_LENGTH)
          .split('\n')
          .slice(-limit)
      : text.slice(0, limit * LINE_LENGTH).split('\n', limit)
  ).join('\n');
  const showMore = (): void => {
    setLimit(Math.max(limit * 5, 500));
    moveFocusTo(pre.current);
  };
  const more = shown.length < text.length && (
    <button class="more" onClick={showMore}>
      {isFromEnd ? 'Show more (earlier lines)' : 'Show more'}
    </button>
  );
  return (
    <div class={`passage as-${look}`}>
      {title && <h3>{title}</h3>}
      {isFromEnd && more}
      <pre ref={pre}>{shown}</pre>
      {!isFromEnd && more}
    </div>
  );
}

/** A button that goes away takes the keyboard's focus with it, so the focus moves on to what the button showed. */
export function moveFocusTo(element?: Element | null): void {
  if (!(element instanceof HTMLElement)) return;
  if (element.tabIndex < 0) element.tabIndex = -1;
  element.focus({ preventScroll: true });
}

const MAX_DEPTH = 4;

/** A JSON value as fields and lists, so that the text in it is not escaped. */
export function Fields({ value, depth = 0 }: { value: unknown; depth?: number }): VNode | null {
  const isFlat = (one: unknown): boolean => typeof one !== 'object' && String(one).length < 40;
  if (Array.isArray(value) && value.every(isFlat)) return <Text value={value.join(', ')} look="prose" />;
  if (typeof value !== 'object' || !value) return <Text value={value} look="prose" />;
  if (depth === MAX_DEPTH) return <Text value={value} />;
  return (
    <dl class="fields">
      <Paged items={Object.entries(value as Record<string, unknown>)} size={30}>
        {([key, field]) => (
          <div key={key}>
            <dt>{Array.isArray(value) ? Number(key) + 1 : key}</dt>
            <dd>
              <Fields value={field} depth={depth + 1} />
            </dd>
          </div>
        )}
      </Paged>
    </dl>
  );
}

/** A part of the details, under its heading. */
export function Section({ title, children }: { title: string; children: ComponentChildren }): VNode {
  return (
    <section class="part" aria-label={title}>
      <h3>{title}</h3>
      {children}
    </section>
  );
}

/** A path that gives up the end of its folder, and never its file name, where there is too little room. */
export function Path({ path }: { path: string }): VNode {
  const at = Math.max(0, path.lastIndexOf('/'));
  return (
    <code class="path" title={path} aria-label={path}>
      <span>{path.slice(0, at)}</span>
      <span>{path.slice(at)}</span>
    </code>
  );
}

interface FoldProps {
  title: ComponentChild;
  /** Applies until the user toggles the section. */
  isOpen?: boolean;
  /** Called only while the section is open. */
  children: () => ComponentChild;
}

export function Fold({ title, isOpen = false, children }: FoldProps): VNode {
  const [toggled, setToggled] = useState<boolean | undefined>(undefined);
  const open = toggled ?? isOpen;
  return (
    <div class="fold">
      <button class="summary" aria-expanded={open} onClick={() => setToggled(!open)}>
        {title}
      </button>
      {open && <div>{children()}</div>}
    </div>
  );
}

interface PagedProps<T> {
  items: readonly T[];
  size: number;
  children: (item: T, index: number) => ComponentChild;
}

/** Shows the start of a list, with a button to show more. */
export function Paged<T>({ items, size, children }: PagedProps<T>): VNode {
  const [limit, setLimit] = useState(size);
  const lastShown = useRef<Element | null>(null);
  useLayoutEffect(() => {
    const firstNew = lastShown.current?.nextElementSibling;
    moveFocusTo(firstNew?.querySelector('button') ?? firstNew);
  }, [limit]);
  const showMore = (button: HTMLElement): void => {
    lastShown.current = button.previousElementSibling;
    setLimit(limit * 3);
  };
  return (
    <>
      {items.slice(0, limit).map(children)}
      {items.length > limit && (
        <button class="more" onClick={({ currentTarget }) => showMore(currentTarget)}>
          Show more ({formatNumber(items.length - limit)} left)
        </button>
      )}
    </>
  );
}

/** A bar's description. That of a task comes from Markdown, and that of a tool use is often a path. */
export function Description({ bar }: { bar: Bar }): VNode {
  const text = describeBar(bar);
  if (bar.kind === 'task') return <Inline text={text} />;
  return /^\S+\/\S+$/.test(text) ? <Path path={text} /> : <>{text}</>;
}

const SPANS = /(``[^`].*?``|`[^`]+`|\*\*[^*\s][^*]*\*\*|(?<![\w*])\*[^*\s][^*\n]*(?<!\s)\*(?![\w*]))/;

/** A line of Markdown, with its code and emphasis. Links, images and HTML stay as they were written. */
export function Inline({ text }: { text: string }): VNode {
  const renderSpan = (span: string): VNode => {
    if (span.startsWith('`')) return <code>{span.replace(/^`+|`+$/g, '')}</code>;
    const inner = <Inline text={span.replace(/^\*+|\*+$/g, '')} />;
    return span.startsWith('**') ? <strong>{inner}</strong> : <em>{inner}</em>;
  };
  return <>{text.split(SPANS).map((part, index) => (index % 2 ? renderSpan(part) : part))}</>;
}

/** A description list of the terms that have a value. */
export function Terms(props: { class: string; terms: Record<string, string | false | undefined> }): VNode {
  const terms = Object.entries(props.terms).filter(([, value]) => value);
  return (
    <dl class={props.class}>
      {terms.map(([term, value]) => (
        <div key={term}>
          <dt>{term}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
