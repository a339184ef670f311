import type { IdKind } from './leadingId';
import { findTopBoxes } from './Markdown';
import type { Entry } from './outline';

/**
 * The kinds of id that a file uses; none when it has no ids. One "UTF-8 support" in a plain list must not
 * turn all the other items into details, so doubtful ids count only where most items have one.
 */
export function findIdKinds(entries: readonly Entry[]): Set<IdKind> {
  const kinds = new Set(entries.flatMap(({ kind, id }) => (kind === 'box' && id?.isCertain ? id.kind : [])));
  const outermost = findTopBoxes(entries);
  if (outermost.some((entry) => entry.id?.isCertain)) return kinds;

  for (const kind of ['task', 'number', 'key'] as const) {
    // Counted once each, since a label such as "P1" repeats and an id seldom does.
    const ids = new Set(outermost.flatMap(({ id }) => (id?.kind === kind ? [id.id] : [])));
    if (ids.size > Math.max(outermost.length / 2, kind === 'key' ? 1 : 0)) kinds.add(kind);
  }
  return kinds;
}
