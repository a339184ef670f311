import type { ComponentChild, VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { formatNumber } from '../../../sinks/figures';
import type { Bar } from '../model/Bar';
import { describeBar, toText } from '../model/labels';

interface TextProps {
  value: unknown;
  title?: string;
  look?: 'code' | 'prose' | 'narrative' | 'error';
  /** How many lines are shown at first. */
  lines?: number;
}

const LINE_LENGTH = 200;

/** Shows any value as text. Long text is cut, with a button to show more. */
export function Text({ value, title, look = 'code', lines = 30 }: TextProps): VNode | null {
  const [limit, setLimit] = useState(lines);
  const text = useMemo(() => toText(value).trimEnd(), [value]);
  if (text === '') return null;
  const shown = text
    .slice(0, limit * LINE_LENGTH)
    .split('\n', limit)
    .join('\n');
  return (
    <div class={`passage as-${look}`}>
      {title && <h3>{title}</h3>}
      <pre>{shown}</pre>
      {shown.length < text.length && (
        <button class="more" onClick={() => setLimit(Math.max(limit * 5, 500))}>
          Show more
        </button>
      )}
    </div>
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
  return (
    <>
      {items.slice(0, limit).map(children)}
      {items.length > limit && (
        <button class="more" onClick={() => setLimit(limit * 3)}>
          Show more ({formatNumber(items.length - limit)} left)
        </button>
      )}
    </>
  );
}

/** A bar's description. A task's description comes from Markdown, so backticks mark code. */
export function Description({ bar }: { bar: Bar }): VNode {
  const text = describeBar(bar);
  const parts = bar.kind === 'task' ? text.split(/`([^`]+)`/) : [text];
  return <>{parts.map((part, index) => (index % 2 ? <code>{part}</code> : part))}</>;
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
