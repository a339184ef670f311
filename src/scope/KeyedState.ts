/**
 * Lets a higher layer keep state on a run or a scope, which need not know of it. A key is the function that makes
 * its own value.
 *
 * @example
 * const warnings = (): Set<string> => new Set();
 * run.get(warnings).add(message);
 */
export abstract class KeyedState {
  private values?: Map<unknown, unknown>;

  /** The value for this key, which is made on first use. */
  get<T>(key: (owner: this) => T): T {
    if (!this.values?.has(key)) this.set(key, key(this));
    return this.values?.get(key) as T;
  }

  /** Gives a key a value in place of the one that it would make. */
  set<T>(key: (owner: this) => T, value: NoInfer<T>): void {
    (this.values ??= new Map()).set(key, value);
  }
}
