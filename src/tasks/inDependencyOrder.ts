/** Keeps the given order, but moves a task ahead of an earlier one that needs it. It uses no recursion, as chains can be long. */
export function inDependencyOrder(
  indexes: readonly number[],
  needs: readonly (readonly number[])[],
): number[] {
  const unvisited = new Set(indexes);
  const ordered: number[] = [];
  const stack = indexes.map((index) => ({ index, isReady: false })).reverse();
  for (let top = stack.pop(); top; top = stack.pop()) {
    const { index, isReady } = top;
    if (isReady) ordered.push(index);
    if (!unvisited.delete(index)) continue;
    stack.push({ index, isReady: true });
    for (const at of needs[index]?.toReversed() ?? []) stack.push({ index: at, isReady: false });
  }
  return ordered;
}
