import type { Scope } from './Scope';

/** The base of a context: its `signal` is made only on demand, and still survives `{ ...context }`. */
export class SignalOfScope {
  // One getter that all share: a getter in an object literal takes longer to make than the rest of a task.
  private static readonly signal: PropertyDescriptor = {
    enumerable: true,
    get(this: SignalOfScope) {
      return this.#scope.signal;
    },
  };
  declare readonly signal: AbortSignal;
  readonly #scope: Scope;

  constructor(scope: Scope) {
    this.#scope = scope;
    Object.defineProperty(this, 'signal', SignalOfScope.signal);
  }
}
