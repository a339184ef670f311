import { CodingAgent } from '../agents/CodingAgent';
import { ParserAgent } from '../agents/ParserAgent';
import { ReviewAgent } from '../agents/ReviewAgent';
import { defineHarness } from '../harness/defineHarness';
import { TEXT } from '../options/rules';
import { refuse } from '../options/validate';
import { defaultRunner } from '../runners/defaultRunner';
import { waitOutLimits } from '../runners/waitOutLimits';
import type { ParsedTask } from '../tasks/ParsedTask';
import { type CodingInput, validateInput } from './CodingInput';
import { withOutageWaits } from './withOutageWaits';

/**
 * The workflow behind `harness run`: each open task is coded, checked, reviewed, and ticked if it passed.
 *
 * @example
 * await codingWorkflow.create({ tasksPath: 'tasks.md' }).pipeTo(consoleSink()).run();
 */
export const codingWorkflow = withOutageWaits(
  defineHarness({
    name: 'coding-workflow',
    agents: { parser: ParserAgent, coder: CodingAgent, reviewer: ReviewAgent },
    runner: waitOutLimits(defaultRunner()),
    async run(context, input: CodingInput) {
      if (!input?.tasksPath)
        refuse('tasksPath', input?.tasksPath, "a path, as in create({ tasksPath: 'tasks.md' })");
      validateInput(input, { tasksPath: TEXT, background: TEXT });
      // Loaded on first use, because it pulls in all the git code.
      const { executeTasks } = require('./executeTasks') as typeof import('./executeTasks');
      let tasks: ParsedTask[] = [];
      await context.phase('Parsing', async () => {
        ({ tasks } = await context.agents.parser.parseFile(input.tasksPath));
        return { count: tasks.length };
      });
      return context.phase('Execution', () => executeTasks(context, tasks, input));
    },
  }),
);
