import { defer, type MonoTypeOperatorFunction } from 'rxjs';
import { awaited } from '../events/awaited';
import { fromBody, type Work } from '../events/fromBody';
import { currentScope, type Scope } from '../events/Scope';

/** What the body of a phase or task is given. */
export interface BodyContext {
  /** Aborts when the work is cancelled or fails. */
  readonly signal: AbortSignal;
  /** Where its agents work. */
  readonly cwd: string;
}

type Body<T> = (context: BodyContext) => Work<T>;

/** Without a body, an operator. With one, that same operator, awaited. */
export interface Awaitable<Options> {
  <T>(name: string, body: Body<T>, options?: Options): Promise<T>;
  <T>(name: string, options?: Options): MonoTypeOperatorFunction<T>;
}

export function awaitable<Options>(
  operator: <T>(name: string, options?: Options) => MonoTypeOperatorFunction<T>,
): Awaitable<Options> {
  return (<T>(name: string, body?: Body<T> | Options, options?: Options) => {
    if (typeof body !== 'function') return operator<T>(name, body);
    const body$ = defer(() => {
      const scope = currentScope() as Scope;
      return fromBody(scope, () => (body as Body<T>)(contextOf(scope)));
    });
    return awaited(operator<T>(name, options)(body$));
  }) as Awaitable<Options>;
}

// An own getter: the signal is made only on demand, and still survives `{ ...context }`.
function contextOf(scope: Scope): BodyContext {
  return {
    cwd: scope.cwd,
    get signal() {
      return scope.signal;
    },
  };
}
