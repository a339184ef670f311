import type { ComponentChild, VNode } from 'preact';
import { useState } from 'preact/hooks';

interface Props<T> {
  items: readonly T[];
  size: number;
  children: (item: T, index: number) => ComponentChild;
}

/** The start of a list, and more of it on request. */
export function Paged<T>({ items, size, children }: Props<T>): VNode {
  const [limit, setLimit] = useState(size);
  return (
    <>
      {items.slice(0, limit).map(children)}
      {items.length > limit && (
        <button class="more" onClick={() => setLimit(limit * 3)}>
          Show more ({(items.length - limit).toLocaleString('en-US')} left)
        </button>
      )}
    </>
  );
}
