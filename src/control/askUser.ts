import type { StandardSchemaV1 } from '@standard-schema/spec';
import { concatMap, defer, last, map, type Observable, of, throwError } from 'rxjs';
import { codeOf } from '../events/HarnessError';
import type { AnswerEvent, Question } from '../events/HarnessEvent';
import { ANY, TEXT, validateTimeLimits } from '../options/rules';
import { refuse, refuseUnknown, type Rule, rule, validate } from '../options/validate';
import { awaited } from '../scope/body';
import type { Scope } from '../scope/Scope';
import { scoped } from '../scope/scoped';
import type { Recording } from '../steps/Recording';
import { refuseUnlessJson } from '../steps/refuseUnlessJson';
import { shortHash } from '../steps/shortHash';
import { runStep } from '../steps/step';
import { takeStepId } from '../steps/stepIds';
import { STORED_STEPS } from '../steps/storedSteps';
import { type Answer, applySchema, waitForAnswer } from './waitForAnswer';

export interface AskUserOptions<T = unknown> {
  text: string;
  /** What the answer is about, such as a plan or a diff, as JSON. An answer holds only while this stays the same. */
  details?: unknown;
  /** Any Standard Schema, such as zod's. An answer that does not fit leaves the question open. */
  schema?: StandardSchemaV1<unknown, T>;
  /** Counted from the first time that it was asked, also while the run is parked. Default 0, which is no limit. */
  timeoutMs?: number;
  /** The result once the time is up, as JSON. Without one, the question then fails with `QUESTION_TIMEOUT`. */
  default?: NoInfer<T>;
}

/** `askUser`, on each subscription. Unsubscribing withdraws the question. */
export function askUser$<T = unknown>(id: string, options: AskUserOptions<T>): Observable<T> {
  return defer(() => {
    const asked = toQuestion(id, options);
    let question: Question;
    return scoped<Answer<T>>(
      undefined,
      { kind: 'group' },
      {
        start(scope) {
          const callId = takeStepId(scope, `question ${id}`);
          question = { ...asked, callId, key: shortHash({ callId, ...asked }) };
        },
        work: (scope) => askOrReuse(scope, question, options),
        end(scope, outcome) {
          const { status, ...failure } = outcome;
          const fields = outcome.status === 'complete' ? outcome.data?.recorded : failure;
          scope.publish({ type: 'harness', topic: 'harness:answer', ...question }, { fields });
        },
      },
    );
  }).pipe(
    // Holds the answer back until the scope has closed, and so until it is recorded.
    last(),
    map(({ result }) => result),
  );
}

/**
 * Publishes a `harness:question`, and waits for an `answer` command. A resumed or replayed run gets the recorded answer,
 * unless the text or the details have changed.
 *
 * @example
 * if (await askUser('deploy', { text: 'Deploy this?', details: plan, schema: z.boolean() })) await deploy(plan);
 */
export function askUser<T = unknown>(id: string, options: AskUserOptions<T>): Promise<T> {
  return awaited(askUser$(id, options));
}

function askOrReuse<T>(scope: Scope, question: Question, options: AskUserOptions<T>): Observable<Answer<T>> {
  const timeoutMs = Number(options.timeoutMs);
  let until = timeoutMs ? new Date(Math.min(+scope.run.now() + timeoutMs, LAST_DATE)) : undefined;
  const ask = (): Observable<Answer<T>> =>
    waitForAnswer(scope, { ...question, ...(until && { until }) }, options);

  const repeat = (end: AnswerEvent, recording: Recording): Observable<Answer<T>> => {
    const { value, timedOut, error } = end;
    const fit$ = error || timedOut ? of({ value: value as T }) : applySchema(scope, options.schema, value);
    return fit$.pipe(
      concatMap((fit) => {
        if ('problem' in fit) return ask();
        // A replay shows the run as it was. A resume does not trouble anybody with what is settled.
        if (recording.mode === 'replay')
          scope.publish({ type: 'harness', topic: 'harness:question', ...question, reused: true });
        const answer = { result: fit.value, recorded: { value, ...(timedOut && { timedOut }) } };
        const fail$ = throwError(() => {
          // The recorded run parked, which its workflow could not catch.
          if (error && codeOf(error) === 'AWAITING_INPUT') scope.run.root.cancel(error);
          return error;
        });
        return recording.inOrder(end, error ? fail$ : of(answer));
      }),
    );
  };

  return runStep(scope, {
    id: question.callId,
    rule: STORED_STEPS.question,
    find({ questions }) {
      const { start, end } = questions.get(question.callId) ?? {};
      if (start?.key !== question.key) return undefined;
      if (!end) until &&= start.until ?? until;
      return end;
    },
    perform: ask,
    repeat,
  });
}

/** The latest time that a `Date` can hold, for a `timeoutMs` of `Infinity`. */
const LAST_DATE = 8.64e15;

const OPTION_RULES: Record<keyof AskUserOptions, Rule> = {
  text: TEXT,
  details: ANY,
  schema: rule("a Standard Schema, such as zod's", (value) => '~standard' in Object(value)),
  timeoutMs: ANY,
  default: ANY,
};

/** Validates the arguments. The details are copied, since an answer is for them as they were shown. */
function toQuestion(id: string, options: AskUserOptions): Omit<Question, 'callId' | 'key'> {
  if (typeof id !== 'string' || id.trim() === '')
    refuse('id', id, "a name, as in askUser('deploy', { text })");
  if (typeof options?.text !== 'string')
    refuse('text', options?.text, "the question, as in askUser('deploy', { text: 'Deploy this?' })");
  refuseUnknown(Object.keys(options), OPTION_RULES);
  validate(options, OPTION_RULES);
  validateTimeLimits(options, 'a question');
  refuseUnlessJson(`The default of askUser('${id}')`, options.default);
  const details = JSON.stringify(refuseUnlessJson(`The details of askUser('${id}')`, options.details));
  return {
    id,
    text: options.text,
    ...(details !== undefined && { details: JSON.parse(details) as unknown }),
  };
}
