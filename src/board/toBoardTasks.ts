import type { Shared } from './ActiveTask';
import { beginMemo } from './Board';
import type { PlannedLeaf } from './planTasks';
import type { BoardTask } from './TaskBoard';
import type { TaskTree } from './TaskTree';

/** What the workflow sees of the leaves. A group takes the place of its members. `tree` has the user's edits. */
export function toBoardTasks(tree: TaskTree, leaves: readonly PlannedLeaf[], shared: Shared): BoardTask[] {
  const { input, ticks, list } = shared;
  const groups = findMembers(tree, leaves, shared);
  /** By the index of a leaf, which may be in a group. */
  const tasks = new Map<number, BoardTask>();

  const toBoardTask = (
    task: Omit<BoardTask, 'needs' | 'isolated' | 'hasBegun'>,
    needs: readonly number[],
  ): BoardTask => {
    const begin = beginMemo(tree, task.index);
    const mode = begin.recorded;
    // A task that has begun may hold a merge that must end before any other, so it waits for no live work.
    const isNeeded = (other?: BoardTask): other is BoardTask =>
      (other?.plan === 'run' || other?.plan === 'wait') && (!mode || ticks.isTickRecorded(other.index));
    // In a replay, an unrecorded task waits for all the others: their failure may be why it never began.
    const isolated =
      mode?.isolated ?? ((input.parallel ?? 1) > 1 && task.parallel && begin.action === 'perform');
    const needed = new Set(needs.map((at) => tasks.get(at)).filter(isNeeded));
    return { ...task, needs: [...needed], isolated, hasBegun: mode !== undefined };
  };

  for (const { index, plan, needs } of leaves) {
    const group = groups.get(index);
    if (!group) tasks.set(index, toBoardTask({ ...tree.at(index), index, plan }, needs));
    if (!group || tasks.has(index)) continue;
    const members = group.members.map((member) => ({ ...tree.at(member.index), index: member.index }));
    list.setMembers(group.index, members);
    const task = {
      ...tree.at(group.index),
      parallel: members.every(({ parallel }) => parallel),
      testFirst: members.every(({ testFirst }) => testFirst),
    };
    const allNeeds = group.members.flatMap((member) => member.needs);
    const whole = toBoardTask({ ...task, index: group.index, plan, members }, allNeeds);
    for (const member of members) tasks.set(member.index, whole);
  }
  return [...new Set(tasks.values())];
}

/** For each leaf that a group does in this run, the group's index and all such leaves of it. */
function findMembers(
  tree: TaskTree,
  leaves: readonly PlannedLeaf[],
  { ticks }: Shared,
): Map<number, { index: number; members: PlannedLeaf[] }> {
  const byIndex = new Map(leaves.map((leaf) => [leaf.index, leaf]));
  return new Map(
    [...tree.groups].flatMap(([index, group]) => {
      // A member that was left out when its group passed is a task of its own from then on.
      const all = group.members.flatMap((at) =>
        ticks.isDone(index) && !ticks.isDone(at) ? [] : (byIndex.get(at) ?? []),
      );
      const running = all.filter(({ plan }) => plan === 'run');
      const members = running.length > 0 ? running : all.filter(({ plan }) => plan === 'skip');
      return members.map((leaf) => [leaf.index, { index, members }] as const);
    }),
  );
}
