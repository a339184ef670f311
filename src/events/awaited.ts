import { lastValueFrom, noop, type Observable } from 'rxjs';

/** The last value of scoped work, as a promise. */
export function awaited<T>(work$: Observable<T>): Promise<T> {
  const result = lastValueFrom(work$, { defaultValue: undefined as T });
  // The bus has reported any failure, so work that nobody awaits any more must not end the process.
  result.catch(noop);
  return result;
}
