import {
  type BoardTask,
  check,
  type CheckResult,
  type CodingAgent,
  type CodingInput,
  type Context,
  remember,
  type ReviewAgent,
  type TaskBoard,
  type TaskSteps,
} from '../api';
import type { TestsFirst } from './TestsFirst';

export type CodingContext = Pick<
  Context<{ coder: typeof CodingAgent; reviewer: typeof ReviewAgent }>,
  'agents' | 'emit'
>;

/** What the Coder said of a task that passed. */
export interface Report {
  id: string;
  summary: string;
}

interface Surroundings {
  context: CodingContext;
  input: CodingInput;
  board: TaskBoard;
  testsFirst: TestsFirst;
  reports: readonly Report[];
}

/** A check that must pass is recorded as its command alone. */
type RecordedCheck = string | { command: string; mayFail: true };

/** What an attempt at a task consists of. Settings are remembered as they are used, because a resume may change them. */
export function taskSteps(
  planned: BoardTask,
  { context, input, board, testsFirst, reports }: Surroundings,
): TaskSteps {
  const { coder, reviewer } = context.agents;
  const { checks: commands = [], review = true, timeoutMs } = input;
  const background = { documents: board.documents, testFirst: planned.testFirst };
  const mayFail = testsFirst.begin(planned);
  let results: (CheckResult & { command: string })[] = [];

  return {
    code({ task, ...attempt }) {
      const checks = commands.map((command) => ({ command, mayFail: mayFail(command) }));
      return coder.execute(task, { ...attempt, ...background, checks, reports });
    },

    async check() {
      const toRecorded = (command: string): RecordedCheck =>
        mayFail(command) ? { command, mayFail: true } : command;
      results = [];
      for (const one of await remember('checks', () => commands.map(toRecorded))) {
        const command = typeof one === 'string' ? one : one.command;
        const result = await check(command, { timeoutMs });
        const problem = `The check \`${command}\` failed:\n${result.output}`;
        if (result.missingProgram)
          return {
            problem: `${problem}\nInstall ${result.missingProgram}, or correct the check.`,
            stopsRun: true,
          };
        if (!result.passed && typeof one === 'string') return { problem };
        results.push({ command, ...result });
      }
      testsFirst.setResults(planned, results);
      return undefined;
    },

    async review({ task, summary, readDiff, ...attempt }) {
      if (!(await remember('review', () => review))) return undefined;
      const evidence = { diff: await readDiff(), checks: results };
      const { passed, feedback } = await reviewer.review(task, summary, {
        ...attempt,
        ...background,
        ...evidence,
      });
      return passed ? undefined : { problem: feedback };
    },
  };
}
