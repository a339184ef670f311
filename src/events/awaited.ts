import { noop, type Observable } from 'rxjs';

/** The last value of scoped work, as a promise. */
export function awaited<T>(work$: Observable<T>): Promise<T> {
  const result = new Promise<T>((resolve, reject) => {
    let last: T;
    work$.subscribe({
      next: (value) => (last = value),
      complete: () => resolve(last),
      error(error: Error) {
        // The bus has reported the failure, so work that nobody awaits any more must not end the process.
        void Promise.resolve().then(() => result.catch(noop));
        reject(error);
      },
    });
  });
  return result;
}
