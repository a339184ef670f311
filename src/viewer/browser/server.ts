// The page's side of `servePage`. The query of the page's own URL holds the token, and names the run.
import { Observable } from 'rxjs';
import type { Command } from '../../events/HarnessEvent';
import type { FeedMessage } from './model/View';

/** The server's messages. `EventSource` reconnects by itself with the last event id, until a server refuses it. */
export function serverFeed(): Observable<FeedMessage> {
  return new Observable((subscriber) => {
    const source = new EventSource(`events${location.search}`);
    source.onmessage = ({ data }): void => subscriber.next(JSON.parse(data as string) as FeedMessage);
    source.onerror = (): void =>
      subscriber.next({
        kind: 'lost',
        connection: source.readyState === source.CLOSED ? 'refused' : 'retrying',
      });
    return () => source.close();
  });
}

/** Sends a command to the run. Gives the reason if the run did not take it. */
export async function sendCommand(command: Command): Promise<string | undefined> {
  try {
    const response = await fetch(`command${location.search}`, {
      method: 'POST',
      headers: { 'Content-Type': 'application/json' },
      body: JSON.stringify(command),
      // Under the page's own policy, `no-referrer`, some browsers would send `Origin: null`.
      referrerPolicy: 'strict-origin',
    });
    return response.ok ? undefined : (await response.text()).trim();
  } catch {
    return '“harness view” does not answer, so the command may not have reached the run.';
  }
}

/** The address of this page for another run. */
export function linkToRun(id: string): string {
  const query = new URLSearchParams(location.search);
  query.set('run', id);
  return `?${query}`;
}
