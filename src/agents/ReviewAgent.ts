import { defer, type Observable } from 'rxjs';
import { Monologue } from '../monologue/Monologue';
import { TEXT } from '../options/rules';
import { template } from '../runners/template';
import { awaited } from '../scope/body';
import { Agent, type CallOptions, toCallOptions } from './Agent';
import { arrayWith, type Briefing, formatBriefing, isBriefed, withEscapeNote } from './briefing';
import { formatDiff } from './formatDiff';
import { type TaskInput, formatTask } from './formatTask';
import { shorten, shortenAll, sizeOf } from './promptText';
import { type ReviewResult, verdictSchema } from './verdict';

export interface ReviewOptions extends CallOptions, Briefing {
  /** Background, such as the task's phase and parent. */
  context?: string;
  /** A git patch of the task's change over all attempts. `''` says that no file changed. */
  diff?: string;
  /** The checks that ran on the work. One that did not pass may stay red for now, because of tests written first. */
  checks?: readonly { command: string; passed: boolean; output: string }[];
}

export type { ReviewResult };

/** A script's reply is all that it printed, so only the end is taken as its summary. */
const MAX_SUMMARY = 20_000;
const MAX_CHECKS = 20;
const MAX_BYTES = { summary: 12_000, command: 300, checks: 16_000, prompt: 90_000 };
/** The diff gets the room that the rest of the prompt leaves, within these bounds. */
const DIFF_BYTES = { min: 10_000, max: 60_000 };
const RULES = { diff: TEXT, checks: arrayWith('command', 'output') };

const systemPrompt = template(__dirname, 'reviewer-system');
const prompt = template(__dirname, 'reviewer');

/** Reads the files and says whether a task is done. A reply with no clear verdict is never a pass. */
export class ReviewAgent extends Agent {
  override readonly name: string = 'Reviewer';

  @Monologue()
  review$(task: TaskInput, summary?: string, call?: string | ReviewOptions): Observable<ReviewResult> {
    const { context, notes, documents, testFirst, diff, checks, ...options } = toCallOptions(call);
    const briefing = { notes, documents, testFirst, diff, checks };
    return defer(() => {
      const input = formatTask(task);
      const claim = summary?.slice(-MAX_SUMMARY);
      const values = isBriefed(briefing, RULES)
        ? formatValues(input, claim, { context, ...briefing })
        : { task: input, summary: claim, context };
      return this.ask$(prompt(values), {
        ...options,
        access: 'read',
        schema: verdictSchema,
        systemPrompt: systemPrompt(),
        input: [input, summary].filter(Boolean).join('\n'),
      });
    });
  }

  review(task: TaskInput, summary?: string, call?: string | ReviewOptions): Promise<ReviewResult> {
    return awaited(this.review$(task, summary, call));
  }

  /** `review`, under the name that `wrapAgent` calls. */
  execute(task: TaskInput, summary?: string, call?: string | ReviewOptions): Promise<ReviewResult> {
    return this.review(task, summary, call);
  }
}

function formatValues(
  task: string,
  summary: string | undefined,
  options: ReviewOptions,
): Record<string, unknown> {
  const { context, diff, checks = [] } = options;
  const values = {
    ...formatBriefing(task, context, options),
    summary: shorten(summary, MAX_BYTES.summary),
    checks: formatChecks(checks),
    someFailed: checks.some(({ passed }) => !passed),
    isUnchanged: diff === '',
  };
  const room = Math.min(Math.max(MAX_BYTES.prompt - sizeOf(prompt(values)), DIFF_BYTES.min), DIFF_BYTES.max);
  return withEscapeNote({ ...values, ...(diff && formatDiff(diff, room)) });
}

function formatChecks(checks: NonNullable<ReviewOptions['checks']>): string {
  const failedFirst = [...checks].sort((a, b) => Number(a.passed) - Number(b.passed));
  const shown = failedFirst
    .slice(0, MAX_CHECKS)
    .map(({ command, passed, output }) =>
      `${passed ? 'Passed' : 'Failed'}: ${shorten(command, MAX_BYTES.command)}\n${output}`.trimEnd(),
    );
  const more = checks.length > MAX_CHECKS ? [`[… and ${checks.length - MAX_CHECKS} more]`] : [];
  return [...shortenAll(shown, MAX_BYTES.checks), ...more].join('\n\n');
}
