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

type Checked = CheckResult & { command: string };

/** A check that must pass is recorded as its command alone. */
type RecordedCheck = string | { command: string; mayFail: true };

/** What an attempt at a task consists of. Settings are remembered as they are used, because a resume may change them. */
export function taskSteps(
  planned: BoardTask,
  { context, input, board, testsFirst, reports }: Surroundings,
): TaskSteps {
  const { coder, reviewer } = context.agents;
  const { checks: commands = [], review = true, reviewModel, timeoutMs } = input;
  const background = { documents: board.documents, testFirst: planned.testFirst };
  const mayFail = testsFirst.begin(planned);
  let results: Checked[] = [];

  return {
    code({ task, ...attempt }) {
      const checks = commands.map((command) => ({ command, mayFail: mayFail(command) }));
      return coder.execute(task, { ...attempt, ...background, checks, reports });
    },

    async check() {
      const toRecorded = (command: string): RecordedCheck =>
        mayFail(command) ? { command, mayFail: true } : command;
      const wasGreen = new Set(results.flatMap(({ command, passed }) => (passed ? command : [])));
      results = [];
      for (const one of await remember('checks', () => commands.map(toRecorded))) {
        const command = typeof one === 'string' ? one : one.command;
        const result = { command, ...(await check(command, { timeoutMs })) };
        const problem = describeFailure(result);
        if (result.missingProgram)
          return {
            problem: `${problem}\nInstall ${result.missingProgram}, or correct the check.`,
            stopsRun: true,
          };
        if (!result.passed && typeof one === 'string') return { problem };
        results.push(result);
      }
      testsFirst.setResults(planned, results);
      // A check that may be red can still have turned so for want of an install, after a merge.
      const turnedRed = results.find(({ command, passed }) => !passed && wasGreen.has(command));
      return turnedRed && { problem: describeFailure(turnedRed), isTolerated: true };
    },

    async review({ task, summary, readDiff, ...attempt }) {
      if (!(await remember('review', () => review))) return undefined;
      const evidence = { diff: await readDiff(), checks: results };
      const { passed, feedback } = await reviewer.review(task, summary, {
        ...attempt,
        ...background,
        ...evidence,
        model: reviewModel,
      });
      return passed ? undefined : { problem: feedback };
    },
  };
}

function describeFailure({ command, output }: Checked): string {
  return `The check \`${command}\` failed:\n${output}`;
}
