import { AsyncLocalStorage } from 'node:async_hooks';
import { Subject } from 'rxjs';

export interface WorkItem {
  /** The steps that have started inside it. */
  readonly stepIds: string[];
  readonly end: () => void;
}

const enclosing = new AsyncLocalStorage<readonly WorkItem[]>();

/** Work that has no scope, and that parking must not cut short, such as that of a memo. */
export class PendingWork {
  readonly items = new Set<WorkItem>();
  readonly ended$ = new Subject<void>();

  begin(): WorkItem {
    const item: WorkItem = { stepIds: [], end: () => void (this.items.delete(item) && this.ended$.next()) };
    this.items.add(item);
    return item;
  }

  /** A question that `work` asks does not keep the run from parking. */
  async during<T>(work: (item: WorkItem) => T | PromiseLike<T>): Promise<T> {
    const item = this.begin();
    try {
      return await enclosing.run([...workAround(), item], work, item);
    } finally {
      item.end();
    }
  }
}

export const pendingWorkKey = (): PendingWork => new PendingWork();

/** The pending work inside which the calling code runs. */
export function workAround(): readonly WorkItem[] {
  return enclosing.getStore() ?? [];
}
