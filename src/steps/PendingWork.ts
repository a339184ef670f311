import { AsyncLocalStorage } from 'node:async_hooks';
import { Subject } from 'rxjs';

export interface WorkItem {
  /** The steps that have started inside it. */
  readonly stepIds: string[];
}

const enclosing = new AsyncLocalStorage<readonly WorkItem[]>();

/** Work that has no scope, and that parking must not cut short, such as that of a memo. */
export class PendingWork {
  readonly items = new Set<WorkItem>();
  readonly ended$ = new Subject<void>();

  async during<T>(work: (item: WorkItem) => T | PromiseLike<T>): Promise<T> {
    const item = { stepIds: [] };
    this.items.add(item);
    try {
      return await enclosing.run([...workAround(), item], work, item);
    } finally {
      this.items.delete(item);
      this.ended$.next();
    }
  }
}

export const pendingWorkKey = (): PendingWork => new PendingWork();

/** The pending work inside which the calling code runs. */
export function workAround(): readonly WorkItem[] {
  return enclosing.getStore() ?? [];
}
