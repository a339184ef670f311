import { defer, map, type Observable } from 'rxjs';
import { Monologue } from '../monologue/Monologue';
import { template } from '../runners/template';
import { awaited } from '../scope/body';
import { Agent, type CallOptions, toCallOptions } from './Agent';
import { arrayWith, type Briefing, formatBriefing, isBriefed, PATHS, withEscapeNote } from './briefing';
import { isAtEnd, findJsonObjects } from './parseReply';
import { type TaskInput, formatTask } from './formatTask';
import { listWithin, shorten } from './promptText';

export interface CodingOptions extends CallOptions, Briefing {
  /** Background, such as the task's phase and parent. */
  context?: string;
  /** Why the last attempt was not accepted. */
  feedback?: string;
  /** What the earlier tasks of this run reported, oldest first. Only the last few are shown. */
  reports?: readonly { id: string; summary: string }[];
  /** The checks that the work must pass. One that `mayFail` may stay red for now, because of tests written first. */
  checks?: readonly { command: string; mayFail?: boolean }[];
  /** The files that earlier attempts at this task left changed, perhaps half done. */
  changedFiles?: readonly string[];
}

export interface CodingResult {
  /** False when the Coder says that it could not do the task. True is only the Coder's claim. */
  success: boolean;
  summary: string;
}

const MAX_REPORTS = 10;
const MAX_BYTES = { report: 900, checks: 6000, feedback: 32_000, changedFiles: 6000 };
const RULES = { reports: arrayWith('id', 'summary'), checks: arrayWith('command'), changedFiles: PATHS };

const systemPrompt = template(__dirname, 'coder-system');
const prompt = template(__dirname, 'coder');

/** Does one task. It may edit files, but gets a shell only through `allowedTools` or `allowAll`. */
export class CodingAgent extends Agent {
  override readonly name: string = 'Coder';

  @Monologue()
  execute$(task: TaskInput, call?: string | CodingOptions): Observable<CodingResult> {
    const { context, feedback, notes, documents, testFirst, reports, checks, changedFiles, ...options } =
      toCallOptions(call);
    // One more than are shown, which tells that some are left out. A long night has thousands.
    const recent = Array.isArray(reports) ? reports.slice(-MAX_REPORTS - 1) : reports;
    const briefing = { notes, documents, testFirst, reports: recent, checks, changedFiles };
    return defer(() => {
      const input = formatTask(task);
      const values = isBriefed(briefing, RULES)
        ? formatValues(input, { context, feedback, ...briefing })
        : { task: input, context, feedback };
      return this.ask$(prompt(values), {
        ...options,
        access: 'edit',
        systemPrompt: systemPrompt(),
        input: [input, context].filter(Boolean).join('\n'),
      });
    }).pipe(map(parseResult));
  }

  execute(task: TaskInput, call?: string | CodingOptions): Promise<CodingResult> {
    return awaited(this.execute$(task, call));
  }
}

function formatValues(task: string, options: CodingOptions): Record<string, unknown> {
  const { context, feedback, reports = [], checks = [], changedFiles } = options;
  const recent = reports
    .slice(-MAX_REPORTS)
    .map(({ id, summary }) => shorten(`${id}: ${summary}`.replace(/\s+/g, ' ').trim(), MAX_BYTES.report));
  const commands = checks.map(({ command, mayFail }) => `${mayFail ? '(may fail for now) ' : ''}${command}`);
  return withEscapeNote({
    ...formatBriefing(task, context, options),
    reports: listWithin(recent, Infinity),
    areReportsLeftOut: reports.length > recent.length,
    checks: listWithin(commands, MAX_BYTES.checks),
    someMayFail: checks.some(({ mayFail }) => mayFail),
    feedback: shorten(feedback, MAX_BYTES.feedback),
    changedFiles: listWithin(changedFiles, MAX_BYTES.changedFiles),
  });
}

function parseResult(reply: string): CodingResult {
  const last = findJsonObjects(reply).at(-1);
  const { success, summary } = (last?.value ?? {}) as Record<string, unknown>;
  // JSON in the middle of a reply is something that the Coder quotes, unless it has the exact form of a refusal.
  const isRefusal = success === false && typeof summary === 'string';
  if (!last || typeof success !== 'boolean' || !(isRefusal || isAtEnd(reply, last.end))) {
    return { success: true, summary: reply.trim() };
  }
  return { success, summary: typeof summary === 'string' ? summary : reply.trim() };
}
