import { concatMap, from, map, Observable, timer } from 'rxjs';
import type { News } from './model/View';

/** The server's messages. `EventSource` reconnects by itself, and says where it had got to. */
export function serverFeed(): Observable<News> {
  return new Observable((subscriber) => {
    const source = new EventSource(`events${location.search}`);
    source.onmessage = ({ data }: MessageEvent<string>): void => subscriber.next(JSON.parse(data) as News);
    source.onerror = (): void => subscriber.next({ kind: 'lost' });
    return () => source.close();
  });
}

/** The messages in this file, with a pause before each, so that the page answers while it loads. */
export function fileFeed(): Observable<News> {
  const take = (element: Element): News => {
    element.remove();
    return JSON.parse(element.textContent) as News;
  };
  return from([...document.querySelectorAll('script[type="application/json"]')]).pipe(
    concatMap((element) => timer(0).pipe(map(() => take(element)))),
  );
}
