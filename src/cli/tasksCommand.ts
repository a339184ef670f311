import { Command } from 'commander';
import type { Selection } from '../board/CodingInput';
import { type PlannedLeaf, planTasks } from '../board/planTasks';
import { TaskTree } from '../board/TaskTree';
import { excerpt, printable } from '../sinks/printable';
import type { ParsedTask } from '../tasks/ParsedTask';
import { readTasks } from '../tasks/parseTasks';
import * as parse from './flagValues';

const MARKS: Record<PlannedLeaf['plan'], string> = { run: '▶', wait: '?', skip: '·', none: '·' };

export function tasksCommand(): Command {
  return new Command('tasks')
    .description('show the tasks of a file, and which of them would run')
    .argument('<tasks.md>', 'a Markdown file with a checkbox for each task')
    .option('--only <ids>', 'as for run', parse.list)
    .option('--skip <ids>', 'as for run', parse.list)
    .option('--limit <n>', 'as for run', parse.count(1))
    .option('--json', 'print {"tasks":[…]}, with every task of the file')
    .action(show);
}

function show(path: string, flags: Selection & { json?: boolean }): void {
  const { tasks, leftOut, warnings = [] } = readTasks(path);
  const tree = new TaskTree(tasks);
  const plans = new Map(planTasks(tree, flags).map(({ index, plan }) => [index, plan]));
  for (const warning of warnings) process.stderr.write(`${printable(warning)}\n`);
  if (flags.json) {
    const shown = tasks.map(({ section, ...task }) => task);
    return void process.stdout.write(`${JSON.stringify({ tasks: shown, leftOut })}\n`);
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
  lines.push('', `Tasks: ${tasks.length}. Done (✓): ${done}. Would run (▶): ${count('run')}.${waiting}`);
  if (leftOut > 0) lines.push(`Checkboxes left out, since they have no task id: ${leftOut}.`);
  process.stdout.write(`${lines.join('\n')}\n`);
}

function listLabels({ optional, manual, testFirst, dependsOn = [] }: ParsedTask): string[] {
  return [
    optional && 'optional',
    manual && 'for a person',
    testFirst && 'tests first',
    dependsOn.length > 0 && `depends on ${excerpt(dependsOn.join(', '), 200)}`,
  ].filter((label) => typeof label === 'string');
}
