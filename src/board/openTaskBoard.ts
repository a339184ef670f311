import { isAbsolute, resolve } from 'node:path';
import { requireScope } from '../scope/findScope';
import { status } from '../scope/publish';
import { memo } from '../steps/Memo';
import { mayChangeFiles, resumedRunIds } from '../steps/Recording';
import { unlessReplaying } from '../steps/step';
import { Checkboxes } from '../tasks/Checkboxes';
import type { ParsedTask } from '../tasks/ParsedTask';
import type { TaskList } from '../tasks/parseTasks';
import { PendingCommit } from '../workspace/PendingCommit';
import { Project } from '../workspace/Project';
import { assertCopyable } from '../workspace/copyIgnored';
import { beginMemo, Board } from './Board';
import type { CodingInput, CodingSettings } from './CodingInput';
import { assertContextExists, findDocuments } from './findDocuments';
import { WorkGuard } from './guard/WorkGuard';
import { Install } from './Install';
import type { Shared } from './ActiveTask';
import { LiveList } from './LiveList';
import { type PlannedLeaf, planTasks } from './planTasks';
import type { BoardTask, TaskBoard } from './TaskBoard';
import { TaskTree } from './TaskTree';
import { Ticks } from './Ticks';

/** The fields of a task that decide whether and when it runs. */
type Order = Pick<ParsedTask, 'dependsOn' | 'manual' | 'testFirst'>;

const NO_ORDER: Order = { dependsOn: [], manual: false, testFirst: false };

// Replayed where it was recorded, a run would find its own ticks, do nothing, and seem to pass.
const NOTHING_OPEN =
  'The recorded run did tasks, but none is open now. Replay it in a copy of the project as it was before that run.';

/** Plans the run of a list, and takes up what the run that this one resumes has done. */
export async function openTaskBoard(list: TaskList, given: CodingInput): Promise<TaskBoard> {
  const { cwd } = requireScope();
  const input = { ...given, keepGoing: given.keepGoing ?? given.maxFailures !== undefined };
  const first = new TaskTree(list.tasks);
  if (!planTasks(first, input).some(({ plan }) => plan === 'run' || plan === 'wait'))
    for (const index of first.tasks.keys()) beginMemo(first, index).assertSkippable(NOTHING_OPEN);
  await validateProject(input);

  const path = resolve(cwd, input.tasksPath);
  const file = mayChangeFiles() ? new Checkboxes(path, list.tasks) : undefined;
  const live = new LiveList(list, first, file);
  const ticks = new Ticks(path, first, live, file);
  const guard = await unlessReplaying(() => WorkGuard.open(ticks));
  const byHand = new Set(ticks.applyUserTicks(first.select(input.only)));

  const isLegacy = memo('round').recorded !== undefined && memo('list rules').recorded === undefined;
  if (!isLegacy) memo('list rules').runSync(() => true);
  const round = memo<number>('round').runSync(() => memo<number>('next round').recorded ?? 0);
  const tree = new TaskTree(
    isLegacy ? list.tasks.map((task) => ({ ...task, ...NO_ORDER })) : withEdits(list, live),
  );
  for (const warning of isLegacy ? [] : (list.warnings ?? [])) status(warning, { importance: 'critical' });

  const hasBegun = (index: number): boolean => beginMemo(tree, index).recorded !== undefined;
  const leaves = planTasks(tree, input, { hasBegun, isDone: (index) => ticks.isDone(index) });
  const documents = findDocuments(cwd, input);
  const copy = [...(input.copy ?? []), ...documents.filter((document) => !isAbsolute(document))];
  const shared: Shared = {
    input,
    ticks,
    list: live,
    install: new Install(input),
    guard,
    copy,
    round,
    isLegacy,
  };
  const taken = leaves.flatMap(({ index, plan }) => (plan === 'run' ? index : []));
  const tasks = toBoardTasks(
    tree,
    leaves.map((leaf) => (byHand.has(leaf.index) ? { ...leaf, plan: 'none' } : leaf)),
    shared,
  );

  for (const index of tree.matching(input.only)) ticks.tickIfSubtasksDone(index);
  const board = new Board(shared, tree, { tasks, taken, documents });
  await board.leaveSkippedTasks();
  return board;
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
  const toOrder = ({ dependsOn = [], manual = false, testFirst = false }: Order): Order => ({
    dependsOn,
    manual,
    testFirst,
  });
  const edits = memo<Record<number, Order> | undefined>('list edits').runSync(() => {
    if (resumedRunIds().length === 0) return undefined;
    const matches = live.findAll();
    const edited = tasks.flatMap((task, index) => {
      const present = toOrder(matches[index] ?? NO_ORDER);
      return JSON.stringify(present) === JSON.stringify(toOrder(task)) ? [] : [[index, present] as const];
    });
    return edited.length > 0 ? Object.fromEntries(edited) : undefined;
  });
  return tasks.map((task, index) => ({ ...task, ...edits?.[index] }));
}

function toBoardTasks(tree: TaskTree, leaves: readonly PlannedLeaf[], { input, ticks }: Shared): BoardTask[] {
  const tasks = new Map<number, BoardTask>();
  for (const { index, plan, needs } of leaves) {
    const task = tree.at(index);
    const begin = beginMemo(tree, index);
    const mode = begin.recorded;
    // A task that has begun may hold a merge that must end before any other, so it waits for no live work.
    const isNeeded = (other?: BoardTask): other is BoardTask =>
      (other?.plan === 'run' || other?.plan === 'wait') && (!mode || ticks.isTickRecorded(other.index));
    // In a replay, an unrecorded task waits for all the others: their failure may be why it never began.
    const isolated =
      mode?.isolated ?? ((input.parallel ?? 1) > 1 && task.parallel && begin.action === 'perform');
    const needed = needs.map((at) => tasks.get(at)).filter(isNeeded);
    tasks.set(index, { ...task, index, plan, needs: needed, isolated, hasBegun: mode !== undefined });
  }
  return [...tasks.values()];
}
