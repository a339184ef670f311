import { resolve } from 'node:path';
import { agentRuns, requireScope } from '../scope/findScope';
import { status } from '../scope/publish';
import { memo } from '../steps/Memo';
import type { TaskList } from '../tasks/parseTasks';
import { Agent } from './Agent';

/** Reads a task file. It is a parser and calls no model, so it is exact and free. */
export class ParserAgent extends Agent {
  override readonly name: string = 'Parser';

  /** The path is relative to the run's directory. */
  async parseFile(path: string): Promise<TaskList> {
    const { readTasks } = require('../tasks/parseTasks') as typeof import('../tasks/parseTasks');
    const scope = requireScope(agentRuns.get(this));
    // A resumed run uses the tasks as first read. A replay reads them again, so that a change shows.
    const list = scope.enter(() =>
      memo<TaskList>('tasks').runSync(() => readTasks(resolve(scope.cwd, path))),
    );
    const open = list.tasks.filter((task) => task.status === 'pending').length;
    const total = list.tasks.length;
    this.narrate(`I found ${total} ${total === 1 ? 'task' : 'tasks'}, ${open} still open.`);
    if (list.leftOut > 0) {
      const message = `The Parser left out ${list.leftOut} of the checkboxes, which have no task id.`;
      scope.enter(() => status(message, { importance: 'critical' }));
    }
    return list;
  }

  /** `parseFile`, under the name that `wrapAgent` calls. */
  execute(path: string): Promise<TaskList> {
    return this.parseFile(path);
  }
}
