import { Command } from 'commander';
import type { CodingSettings } from '../board/CodingInput';
import { planGroups } from '../board/planGroups';
import { type PlannedLeaf, planTasks } from '../board/planTasks';
import { TaskTree } from '../board/TaskTree';
import { excerpt, printable } from '../sinks/printable';
import { pathOfList } from '../tasks/listPaths';
import type { ParsedTask } from '../tasks/ParsedTask';
import { readTasks } from '../tasks/readTasks';
import { describeLeftOut } from '../tasks/warnings';
import { applyConfig } from './config/applyConfig';
import * as parse from './flagValues';
import { groupOption } from './runFlags';
import { say } from './say';

const MARKS: Record<PlannedLeaf['plan'], string> = { run: '▶', wait: '?', skip: '·', none: '·' };
const SELECTION = ['only', 'skip', 'limit', 'group'];

export function tasksCommand(): Command {
  return new Command('tasks')
    .summary('show what a list holds, and what would run')
    .description('show the tasks of a file, and which of them would run')
    .argument('<tasks.md>', 'a task file, or a folder that holds one list')
    .option('--only <ids>', 'as for run', parse.list)
    .option('--skip <ids>', 'as for run', parse.list)
    .option('--limit <n>', 'as for run', parse.count(1))
    .addOption(groupOption('as for run'))
    .option('--json', 'print {"tasks":[…]}, with every task of the file')
    .hook('preAction', (command) => applyConfig(command, (key) => SELECTION.includes(key)))
    .action(show);
}

function show(path: string, flags: CodingSettings & { json?: boolean }): void {
  const list = readTasks(path);
  const { format, tasks, leftOut, openLeftOut = [], warnings = [] } = list;
  const found = pathOfList(path, list);
  const tree = new TaskTree(tasks);
  const leaves = planTasks(tree, flags);
  const plans = new Map(leaves.map(({ index, plan }) => [index, plan]));
  for (const warning of warnings) say(warning);
  const note = describeLeftOut(list);
  if (flags.json) {
    const shown = tasks.map(({ section, marks, startsPhase, ...task }) => task);
    if (note) say(note);
    return void process.stdout.write(
      `${JSON.stringify({ format, path: found, tasks: shown, leftOut, openLeftOut })}\n`,
    );
  }

  const lines = tasks.flatMap((task, index) => [
    ...(task.phase && task.phase !== tasks[index - 1]?.phase ? [excerpt(task.phase, 100)] : []),
    [
      '  '.repeat(tree.ancestorsOf(index).length + 1),
      `${task.status === 'complete' ? '✓' : MARKS[plans.get(index) ?? 'none']} ${excerpt(task.id, 40)}`,
      task.parallel ? ' [P]' : '',
      ...listLabels(task).map((label) => ` (${label})`),
      ` ${excerpt(task.description, 100)}`,
    ].join(''),
  ]);
  const done = tasks.filter(({ status }) => status === 'complete').length;
  const count = (wanted: PlannedLeaf['plan']): number =>
    [...plans.values()].filter((plan) => plan === wanted).length;
  const waiting = count('wait') > 0 ? ` Would wait for a person (?): ${count('wait')}.` : '';
  const skipped = tasks.filter((task) => task.skipped).length;
  lines.push(
    '',
    `Format: ${format}${found === path ? '' : `, in ${printable(found)}`}.`,
    `Tasks: ${tasks.length}. Done (✓): ${done}. Would run (▶): ${count('run')}.${waiting}${skipped > 0 ? ` Skipped: ${skipped}.` : ''}`,
  );
  const groups = planGroups(tree, leaves, flags.group);
  if (flags.group)
    lines.push(
      `Groups: ${groups.map(({ id, members }) => `${excerpt(id, 80)} (${members.length} tasks)`).join(', ') || 'none'}.`,
    );
  if (leftOut > 0) lines.push(`Checkboxes left out, since they are not tasks: ${leftOut}.`);
  if (note) lines.push(printable(note));
  process.stdout.write(`${lines.join('\n')}\n`);
}

function listLabels({ optional, skipped, manual, testFirst, dependsOn = [] }: ParsedTask): string[] {
  return [
    optional && 'optional',
    skipped && 'skipped',
    manual && 'for a person',
    testFirst && 'tests first',
    dependsOn.length > 0 && `depends on ${excerpt(dependsOn.join(', '), 200)}`,
  ].filter((label) => typeof label === 'string');
}
