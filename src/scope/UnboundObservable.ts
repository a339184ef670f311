import { Observable, type Subscription } from 'rxjs';

/** RxJS's `subscribe`, as it was before `bindSubscribers.ts` wrapped it. */
export const plainSubscribe = Observable.prototype.subscribe as (
  this: unknown,
  ...args: unknown[]
) => Subscription;

/** An Observable that enters the right scope by itself, and so skips the binding. The `fan` benchmark needs that. */
export class UnboundObservable<T> extends Observable<T> {
  static {
    this.prototype.subscribe = plainSubscribe;
  }
}
