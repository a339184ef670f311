import { resolve } from 'node:path';
import { agentRuns, requireScope } from '../scope/findScope';
import { status } from '../scope/publish';
import { memo } from '../steps/Memo';
import type { TaskList } from '../tasks/ParsedTask';
import { describeLeftOut } from '../tasks/warnings';
import { Agent } from './Agent';

/** Reads a task file. It is a parser and calls no model, so it is exact and free. */
export class ParserAgent extends Agent {
  override readonly name: string = 'Parser';

  /** The path names a task file, or a folder that holds one list. It is relative to the run's directory. */
  async parseFile(path: string): Promise<TaskList> {
    const { readTasks } = require('../tasks/readTasks') as typeof import('../tasks/readTasks');
    const scope = requireScope(agentRuns.get(this));
    // A resumed run uses the tasks as first read. A replay reads them again, so that a change shows.
    const list = scope.enter(() => {
      const step = memo<TaskList>('tasks');
      const asFirstRelease = step.recorded !== undefined && step.recorded.format === undefined;
      return step.runSync(() => readTasks(resolve(scope.cwd, path), { asFirstRelease }));
    });
    const open = list.tasks.filter((task) => task.status === 'pending').length;
    const total = list.tasks.length;
    this.narrate(`I found ${total} ${total === 1 ? 'task' : 'tasks'}, ${open} still open.`);
    const leftOut = describeLeftOut(list);
    if (leftOut) scope.enter(() => status(leftOut, { importance: 'critical' }));
    return list;
  }

  /** `parseFile`, under the name that `wrapAgent` calls. */
  execute(path: string): Promise<TaskList> {
    return this.parseFile(path);
  }
}
