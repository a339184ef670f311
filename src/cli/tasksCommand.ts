import { Command } from 'commander';
import { excerpt } from '../sinks/printable';
import { readTasks } from '../tasks/parseTasks';
import { type Selection, TaskTree } from '../workflows/TaskTree';
import * as parse from './flagValues';

export function tasksCommand(): Command {
  return new Command('tasks')
    .description('show the tasks of a file, and which of them would run')
    .argument('<tasks.md>', 'a Markdown file with a checkbox for each task')
    .option('--only <ids>', 'as for run', parse.list)
    .option('--limit <n>', 'as for run', parse.count(1))
    .option('--json', 'print {"tasks":[…]}, with every task of the file')
    .action(show);
}

function show(path: string, flags: Selection & { json?: boolean }): void {
  const { tasks, leftOut } = readTasks(path);
  const tree = new TaskTree(tasks);
  const selected = new Set(tree.select(flags));
  if (flags.json) return void process.stdout.write(`${JSON.stringify({ tasks, leftOut })}\n`);

  const lines = tasks.flatMap(({ id, description, status, phase, parallel, optional }, index) => [
    ...(phase && phase !== tasks[index - 1]?.phase ? [excerpt(phase, 100)] : []),
    [
      '  '.repeat(tree.ancestorsOf(index).length + 1),
      `${status === 'complete' ? '✓' : selected.has(index) ? '▶' : '·'} ${excerpt(id, 40)}`,
      parallel ? ' [P]' : '',
      optional ? ' (optional)' : '',
      ` ${excerpt(description, 100)}`,
    ].join(''),
  ]);
  const done = tasks.filter(({ status }) => status === 'complete').length;
  lines.push('', `Tasks: ${tasks.length}. Done (✓): ${done}. Would run (▶): ${selected.size}.`);
  if (leftOut > 0) lines.push(`Checkboxes left out, since they have no task id: ${leftOut}.`);
  process.stdout.write(`${lines.join('\n')}\n`);
}
