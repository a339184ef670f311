import type { CodingSettings } from './CodingInput';
import type { PlannedLeaf } from './planTasks';
import type { Group, TaskTree } from './TaskTree';

/**
 * Gathers neighbours among the leaves that are to run. Tasks that write failing tests stay apart from
 * the others, as their checks may be red. A task that `isSettled` joins no group, and parts its neighbours.
 */
export function planGroups(
  tree: TaskTree,
  leaves: readonly PlannedLeaf[],
  by: CodingSettings['group'],
  isSettled: (index: number) => boolean = () => false,
): Group[] {
  if (!by) return [];
  let repeats = 0;
  const phases = tree.tasks.map(
    ({ phase, startsPhase }) => phase && `${startsPhase ? ++repeats : repeats} ${phase}`,
  );
  const keyOf = (index: number): number | string | undefined =>
    isSettled(index) ? undefined : by === 'parent' ? tree.at(index).parent : (phases[index] ?? undefined);
  const runs: number[][] = [];
  for (const { index } of leaves.filter(({ plan }) => plan === 'run')) {
    const last = runs.at(-1)?.at(-1);
    const joins =
      last !== undefined &&
      keyOf(index) !== undefined &&
      keyOf(index) === keyOf(last) &&
      tree.at(index).testFirst === tree.at(last).testFirst;
    if (joins) runs.at(-1)!.push(index);
    else runs.push([index]);
  }
  return runs.flatMap((members) => (members.length > 1 ? toGroup(tree, members, by) : []));
}

function toGroup(tree: TaskTree, members: number[], by: CodingSettings['group']): Group {
  const { id, parent, phase } = tree.at(members[0]!);
  const range = `${id}..${tree.at(members.at(-1)!).id}`;
  if (by === 'heading') return { id: range, description: phase!, members };
  const open = tree.subtasksOf(parent!).filter((at) => tree.at(at).status === 'pending');
  const isWhole = open.length === members.length;
  return { id: isWhole ? tree.at(parent!).id : range, description: tree.at(parent!).description, members };
}
