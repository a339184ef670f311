import type { StandardSchemaV1 } from '@standard-schema/spec';
import {
  catchError,
  concatMap,
  defer,
  EMPTY,
  first,
  from,
  map,
  merge,
  NEVER,
  Observable,
  of,
  reduce,
  repeat,
  Subject,
  take,
  takeWhile,
  timer,
} from 'rxjs';
import { isPromiseLike } from '../events/guarded';
import { HarnessError, toError } from '../events/HarnessError';
import type { AnswerEvent, Question } from '../events/HarnessEvent';
import { formatIssues } from '../options/formatIssues';
import { MAX_TIMER_MS } from '../options/rules';
import { status } from '../scope/publish';
import type { Scope } from '../scope/Scope';
import { pendingWorkKey, workAround } from '../steps/PendingWork';
import { refuseUnlessJson } from '../steps/refuseUnlessJson';
import { accept, type CommandOf } from './accept';
import { keepAlive$ } from './keepAlive';
import { type OpenQuestion, questionsKey } from './Questions';

export interface Answer<T> {
  /** What the workflow gets. A schema may have converted it. */
  result: T;
  recorded: Pick<AnswerEvent, 'value' | 'timedOut'>;
}

type Fit<T> = { value: T } | { problem: string };
type Schema<T> = StandardSchemaV1<unknown, T>;

/** Opens a question, and gives the first answer that fits, or the default when the time is up. */
export function waitForAnswer<T>(
  scope: Scope,
  question: Question & { until?: Date },
  options: { schema?: Schema<T>; default?: T },
): Observable<Answer<T>> {
  const { run } = scope;
  const questions = run.get(questionsKey);
  const offers$ = new Subject<CommandOf<'answer'>>();
  const blocks = workAround();
  const open: OpenQuestion = { ...question, blocks, offer: (command) => offers$.next(command) };

  const takeIfFits = (command: CommandOf<'answer'>, fit: Fit<T>): Observable<Answer<T>> => {
    open.isValidating = false;
    if ('problem' in fit) {
      const message = `The question "${question.id}" stays open, since the answer does not fit: ${fit.problem}`;
      scope.enter(() => status(message, { refused: command }));
      return EMPTY;
    }
    questions.open.delete(open);
    const answer = { result: fit.value, recorded: { value: command.value } };
    return new Observable((subscriber) => accept(scope, command, () => subscriber.next(answer)));
  };
  const answered$ = offers$.pipe(
    concatMap((command) => {
      open.isValidating = true;
      return readAnswer(scope, options.schema, command).pipe(
        concatMap(({ value, fit }) => takeIfFits({ kind: 'answer', id: command.id, value }, fit)),
      );
    }),
  );
  const asked$ = new Observable<never>((subscriber) => {
    subscriber.add(() => questions.open.delete(open));
    questions.ask(open, () => scope.publish({ type: 'harness', topic: 'harness:question', ...question }));
  });
  const timedOut$ = timeUp(scope, question.until).pipe(map(() => takeDefault(question, options.default)));
  // It is asked last, since a handler may answer at once.
  return merge(answered$, timedOut$, keepAlive$, asked$).pipe(take(1));
}

/** The first reading of an answer that fits, or else the first that does not. Only typed text has more than one. */
function readAnswer<T>(
  scope: Scope,
  schema: Schema<T> | undefined,
  { value, typed }: CommandOf<'answer'>,
): Observable<{ value: unknown; fit: Fit<T> }> {
  const readings = typed && typeof value === 'string' ? listReadings(value) : [value];
  return from(readings).pipe(
    concatMap((value) => applySchema(scope, schema, value).pipe(map((fit) => ({ value, fit })))),
    takeWhile(({ fit }) => 'problem' in fit, true),
    reduce((first, next) => ('problem' in next.fit ? first : next)),
  );
}

function listReadings(text: string): unknown[] {
  const [, yes, no] = /^\s*(?:(y|yes|true)|(n|no|false))\s*$/i.exec(text) ?? [];
  const readings = yes || no ? [text, Boolean(yes)] : [text];
  try {
    const value: unknown = JSON.parse(text);
    // As a number, the version 1.10 would lose its 0.
    return typeof value === 'number' && String(value) !== text ? [text, value] : [value, ...readings];
  } catch {
    return readings;
  }
}

/** What a schema makes of an answer, or why the answer does not fit. It touches a promise only if the schema does. */
export function applySchema<T>(
  scope: Scope,
  schema: Schema<T> | undefined,
  value: unknown,
): Observable<Fit<T>> {
  return defer(() => {
    refuseUnlessJson('A recording', value);
    const result = schema ? schema['~standard'].validate(value) : { value: value as T };
    return isPromiseLike(result) ? scope.run.get(pendingWorkKey).during(() => result) : of(result);
  }).pipe(
    map((result) => (result.issues ? { problem: formatIssues(result.issues) } : { value: result.value })),
    catchError((error: unknown) => of({ problem: toError(error).message })),
  );
}

function timeUp({ run }: Scope, until: Date | undefined): Observable<unknown> {
  if (!until) return NEVER;
  return defer(() => timer(Math.min(Math.max(+until - +run.now(), 0), MAX_TIMER_MS))).pipe(
    repeat(),
    first(() => until <= run.now()),
  );
}

function takeDefault<T>({ id }: Question, value: T | undefined): Answer<T> {
  if (value !== undefined) return { result: value, recorded: { value, timedOut: true } };
  throw new HarnessError(
    'QUESTION_TIMEOUT',
    `Nobody answered the question "${id}" in time. Resume to ask it again, or give it a default.`,
  );
}
