import { AsyncLocalStorage } from 'node:async_hooks';
import { Subject } from 'rxjs';

const enclosing = new AsyncLocalStorage<readonly object[]>();

/** Work that has no scope, and that parking must not cut short, such as that of `remember`. */
export class PendingWork {
  readonly items = new Set<object>();
  readonly ended$ = new Subject<void>();

  /** The items inside which the calling code runs. They cannot end while that code waits. */
  get around(): readonly object[] {
    return enclosing.getStore() ?? [];
  }

  async during<T>(work: () => T | PromiseLike<T>): Promise<T> {
    const item = {};
    this.items.add(item);
    try {
      return await enclosing.run([...this.around, item], work);
    } finally {
      this.items.delete(item);
      this.ended$.next();
    }
  }
}

export const pendingWorkKey = (): PendingWork => new PendingWork();
