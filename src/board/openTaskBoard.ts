import { isAbsolute, resolve } from 'node:path';
import { requireScope } from '../scope/findScope';
import { status } from '../scope/publish';
import { memo } from '../steps/Memo';
import { mayChangeFiles, resumedRunIds } from '../steps/Recording';
import { unlessReplaying } from '../steps/step';
import { pathOfList } from '../tasks/listPaths';
import { TaskMarks } from '../tasks/TaskMarks';
import type { ParsedTask, TaskList } from '../tasks/ParsedTask';
import { PendingCommit } from '../workspace/PendingCommit';
import { Project } from '../workspace/Project';
import { assertCopyable } from '../workspace/copyIgnored';
import { Turns } from '../workspace/Turns';
import { WorktreePool } from '../workspace/WorktreePool';
import { beginMemo, Board } from './Board';
import type { CodingInput, CodingSettings } from './CodingInput';
import { assertContextExists, findDocuments } from './findDocuments';
import { findSharedFiles } from './findSharedFiles';
import { WorkGuard } from './guard/WorkGuard';
import { Install } from './Install';
import type { Shared } from './ActiveTask';
import { LiveList } from './LiveList';
import { planGroups } from './planGroups';
import { type PlannedLeaf, planTasks } from './planTasks';
import type { TaskBoard } from './TaskBoard';
import { TaskTree } from './TaskTree';
import { Ticks } from './Ticks';
import { toBoardTasks } from './toBoardTasks';

/** The fields of a task that decide whether and when it runs. */
type Order = Pick<ParsedTask, 'dependsOn' | 'manual' | 'testFirst' | 'skipped'>;

const NO_ORDER: Order = { dependsOn: [], manual: false, testFirst: false, skipped: false };

// Replayed where it was recorded, a run would find its own ticks, do nothing, and seem to pass.
const NOTHING_OPEN =
  'The recorded run did tasks, but none is open now. Replay it in a copy of the project as it was before that run.';

/** Plans the run of a list, and takes up what the run that this one resumes has done. */
export async function openTaskBoard(list: TaskList, given: CodingInput): Promise<TaskBoard> {
  const { cwd, run } = requireScope();
  const tasksPath = pathOfList(given.tasksPath, list);
  const input = { ...given, tasksPath, keepGoing: given.keepGoing ?? given.maxFailures !== undefined };
  const first = new TaskTree(list.tasks);
  for (const index of first.tasks.keys()) {
    const group = beginMemo(first, first.groupIndexOf(index)).recorded?.group;
    if (group) first.addGroup(group);
  }
  if (!planTasks(first, input).some(({ plan }) => plan === 'run' || plan === 'wait'))
    for (const index of [...first.tasks.keys(), ...first.groups.keys()])
      beginMemo(first, index).assertSkippable(NOTHING_OPEN);
  await validateProject(input);

  const path = resolve(cwd, input.tasksPath);
  const file = mayChangeFiles() ? new TaskMarks(path, list) : undefined;
  const live = new LiveList(list, first, file);
  const ticks = new Ticks(path, first, live, file);
  const guard = await unlessReplaying(() => WorkGuard.open(ticks));
  const byHand = new Set(ticks.applyUserTicks(first.select(input.only)));

  const isLegacy = isFromFirstRelease();
  if (!isLegacy) memo('list rules').runSync(() => true);
  const round = memo<number>('round').runSync(() => memo<number>('next round').recorded ?? 0);
  const tree = new TaskTree(
    isLegacy ? list.tasks.map((task) => ({ ...task, ...NO_ORDER })) : withEdits(list, live),
    first.groups,
  );
  for (const warning of isLegacy ? [] : (list.warnings ?? [])) status(warning, { importance: 'critical' });

  const hasBegun = (index: number): boolean => beginMemo(tree, index).recorded !== undefined;
  const leaves = planTasks(tree, input, { hasBegun, isDone: (index) => ticks.isDone(index) });
  const planned = leaves.map((leaf): typeof leaf =>
    byHand.has(leaf.index) ? { ...leaf, plan: 'none' } : leaf,
  );
  // A task or a group that the recorded run began is not grouped anew.
  const grouped = new Set([...first.groups.values()].flatMap(({ members }) => members));
  const isSettled = (index: number): boolean => hasBegun(index) || grouped.has(index);
  for (const group of planGroups(tree, planned, input.group, isSettled)) first.addGroup(group);
  reportUnused(tree, planned, input, first.groups.size > 0 || planned.some(({ index }) => hasBegun(index)));

  const documents = findDocuments(cwd, input, list.isDocument);
  const copy = [...(input.copy ?? []), ...documents.filter((document) => !isAbsolute(document))];
  const shared: Shared = {
    input,
    ticks,
    list: live,
    install: new Install(input),
    worktrees: { pool: new WorktreePool(run), turns: new Turns(), waiting: new Set(), failed: new WeakSet() },
    guard,
    copy,
    round,
    isLegacy,
  };
  const taken = leaves.flatMap(({ index, plan }) => (plan === 'run' ? index : []));
  const tasks = toBoardTasks(tree, planned, shared);

  for (const index of tree.matching(input.only)) ticks.tickIfSubtasksDone(index);
  const sharedFiles = await findSharedFiles(tasks, [...documents, ...ticks.paths]);
  const board = new Board(shared, tree, { tasks, taken, documents, sharedFiles });
  await board.leaveSkippedTasks();
  return board;
}

/** Whether release 0.1.0 began the run. Call it in the scope in which the board is opened, and before that. */
export function isFromFirstRelease(): boolean {
  return memo('round').recorded !== undefined && memo('list rules').recorded === undefined;
}

function reportUnused(
  tree: TaskTree,
  leaves: readonly PlannedLeaf[],
  input: CodingInput,
  isGroupingSettled: boolean,
): void {
  const selected = new Set(tree.matching(input.only));
  const skipped = leaves.filter(
    ({ index, plan }) => plan === 'skip' && selected.has(index) && tree.at(index).skipped,
  );
  const ids = tree.idsOf(skipped.map(({ index }) => index)).join(', ');
  if (ids) status(`${ids}: skipped, as the list says.`, { importance: 'critical' });
  if (input.group && !isGroupingSettled && leaves.some(({ plan }) => plan === 'run'))
    status(`No two open tasks share a ${input.group}, so each is done by itself.`);
}

/** Refuses settings that this project cannot support, before any call is paid for. */
export async function validateProject(settings: CodingSettings): Promise<void> {
  const { parallel = 1, commit, copy = [] } = settings;
  const { cwd } = requireScope();
  await unlessReplaying(async () => {
    assertContextExists(cwd, settings);
    if (commit) await PendingCommit.validateRepository();
    else if (parallel > 1) await Project.current().open();
    if (parallel > 1) await assertCopyable(cwd, copy);
  });
}

/** A resume keeps the tasks as first read, but follows what the user has since said about their order. */
function withEdits({ tasks }: TaskList, live: LiveList): ParsedTask[] {
  const toOrder = ({ dependsOn = [], manual = false, testFirst = false, skipped = false }: Order): Order => ({
    dependsOn,
    manual,
    testFirst,
    skipped,
  });
  const edits = memo<Record<number, Order> | undefined>('list edits').runSync(() => {
    if (resumedRunIds().length === 0) return undefined;
    const matches = live.findAll();
    const edited = tasks.flatMap((task, index) => {
      const present = toOrder(matches[index] ?? NO_ORDER);
      // A tick hides that a task is skipped, and may be an agent's.
      if (matches[index]?.status === 'complete') present.skipped = task.skipped ?? false;
      return JSON.stringify(present) === JSON.stringify(toOrder(task)) ? [] : [[index, present] as const];
    });
    return edited.length > 0 ? Object.fromEntries(edited) : undefined;
  });
  return tasks.map((task, index) => ({ ...task, ...edits?.[index] }));
}
