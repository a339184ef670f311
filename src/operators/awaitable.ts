import { isObservable, type MonoTypeOperatorFunction } from 'rxjs';
import { isPromiseLike } from '../events/guarded';
import { HarnessError } from '../events/HarnessError';
import { awaited, fromBody, ContextWithSignal, type Work } from '../scope/body';
import type { Scope } from '../scope/Scope';

/** What the body of a phase or task is given. */
export interface BodyContext {
  /** Aborts when the work is cancelled or fails. */
  readonly signal: AbortSignal;
  /** Where its agents work. */
  readonly cwd: string;
}

type Body<T> = (context: BodyContext) => Work<T>;

/** Called without a body, it gives an operator. Called with one, it runs the body through that operator, as a promise. */
export interface Awaitable<Options> {
  <T>(name: string, body: Body<T>, options?: Options): Promise<T>;
  <T>(name: string, options?: Options): MonoTypeOperatorFunction<T>;
}

/** Gives an operator its promise form too. */
export function awaitable<Options>(
  operator: <T>(name: string, options?: Options) => MonoTypeOperatorFunction<T>,
): Awaitable<Options> {
  return (<T>(given: string, body?: Body<T> | Options, options?: Options) => {
    validateArguments(given, body, options);
    const name = String(given);
    if (typeof body !== 'function') return operator<T>(name, body);
    const body$ = fromBody((scope) => (body as Body<T>)(new TaskOrPhaseContext(scope)));
    return awaited(operator<T>(name, options)(body$));
  }) as Awaitable<Options>;
}

// Each of these would give an operator, which `await` takes in silence while the work is skipped.
function validateArguments(name: unknown, body: unknown, options: unknown): void {
  const isNamed = typeof name === 'string' || typeof name === 'number';
  if (isNamed && !isPromiseLike(body) && !isObservable(body) && typeof options !== 'function') return;
  throw new HarnessError(
    'INVALID_USAGE',
    "A phase or task takes a name, then a function, then options, as in task('T1', () => work(), { description }).",
  );
}

class TaskOrPhaseContext extends ContextWithSignal implements BodyContext {
  readonly cwd: string;

  constructor(scope: Scope) {
    super(scope);
    this.cwd = scope.cwd;
  }
}
