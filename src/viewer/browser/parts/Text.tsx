import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { textOf } from '../model/textOf';

interface Props {
  value: unknown;
  title?: string;
  look?: 'code' | 'prose' | 'narrative' | 'error';
  /** How many show at first. */
  lines?: number;
}

const LINE_LENGTH = 200;

/** Any value as text. Of a long one, the start, and more on request. */
export function Text({ value, title, look = 'code', lines = 30 }: Props): VNode | null {
  const [limit, setLimit] = useState(lines);
  const text = useMemo(() => textOf(value).trimEnd(), [value]);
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
