import {
  CodingAgent,
  type CodingInput,
  defineHarness,
  ParserAgent,
  ReviewAgent,
  type TaskList,
  validateCodingInput,
} from '../api';
import { executeTasks } from './executeTasks';

/**
 * The workflow behind `harness run`: each open task is coded, checked, reviewed, and ticked if it passed.
 *
 * @example
 * await codingWorkflow.create({ tasksPath: 'tasks.md' }).pipeTo(consoleSink()).run();
 */
export const codingWorkflow = defineHarness({
  name: 'coding-workflow',
  agents: { parser: ParserAgent, coder: CodingAgent, reviewer: ReviewAgent },
  waitOutOutages: true,
  async run(context, input: CodingInput) {
    validateCodingInput(input);
    let list: TaskList;
    await context.phase('Parsing', async () => {
      list = await context.agents.parser.parseFile(input.tasksPath);
      return { count: list.tasks.length };
    });
    return context.phase('Execution', () => executeTasks(context, list, input));
  },
});
