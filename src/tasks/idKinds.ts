import type { IdKind } from './leadingId';
import type { Entry } from './outline';

/**
 * The kinds of id that a file uses; none when it has no ids. One "UTF-8 support" in a plain list must not
 * turn all the other items into details, so doubtful ids count only where they are the rule.
 */
export function idKinds(entries: readonly Entry[]): Set<IdKind> {
  const kinds = new Set<IdKind>();
  const outermost: Entry[] = [];
  let indent = Infinity;
  for (const entry of entries) {
    if (entry.kind === 'heading') indent = Infinity;
    if (entry.kind !== 'box') continue;
    if (entry.id?.sure) kinds.add(entry.id.kind);
    if (entry.indent > indent) continue;
    indent = entry.indent;
    outermost.push(entry);
  }
  if (outermost.some((entry) => entry.id?.sure)) return kinds;

  for (const kind of ['task', 'number', 'key'] as const) {
    // Counted once each, since a label such as "P1" repeats and an id seldom does.
    const ids = new Set(outermost.flatMap(({ id }) => (id?.kind === kind ? [id.id] : [])));
    if (ids.size > Math.max(outermost.length / 2, kind === 'key' ? 1 : 0)) kinds.add(kind);
  }
  return kinds;
}
