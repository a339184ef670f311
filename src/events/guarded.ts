/** Logs the failure of a handler or a sink. It is no event: the sinks may be what is broken. */
export function report(what: string, error: unknown): void {
  console.error(`[harness] ${what} failed, and the run goes on:`, error);
}

/** Makes a handler harmless. RxJS would rethrow its error on a timer, which ends the process. */
export function guarded<T>(
  handler: (value: T) => unknown,
  what = 'An event handler',
): (value: T) => PromiseLike<unknown> | undefined {
  return (value) => {
    try {
      const result = handler(value);
      if (isPromiseLike(result)) return result.then(undefined, (error) => report(what, error));
    } catch (error) {
      report(what, error);
    }
    return undefined;
  };
}

/** Whether `await` would wait for this value. */
export function isPromiseLike(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | null | undefined)?.then === 'function';
}
