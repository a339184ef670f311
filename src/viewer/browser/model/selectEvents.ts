import { connect, filter, identity, merge, type MonoTypeOperatorFunction, type Observable, pipe } from 'rxjs';
import { callKind } from '../../../events/callKinds';
import type { HarnessEvent } from '../../../events/HarnessEvent';
import { forTask } from '../../../operators/forTask';
import { ofType } from '../../../operators/ofType';
import { isEdge } from './Timeline';

/** What the selector box holds. */
export interface Query {
  tasks: string[];
  selectors: string[];
}

/** Reads selectors and task ids, between spaces or commas. An id may itself hold spaces. */
export function queryOf(text: string, taskIds: ReadonlyMap<string, string>, topics: Set<string>): Query {
  const idOf = (word: string): string | undefined => taskIds.get(word.trim().toLowerCase());
  const words = text.split(',').flatMap((part) => (idOf(part) ? part : (part.match(/\S+/g) ?? [])));
  return {
    tasks: [...new Set(words.flatMap((word) => idOf(word) ?? []))],
    selectors: words.filter((word) => !idOf(word)).flatMap((word) => spellingsOf(word, topics)),
  };
}

/** Keeps the events that match any selector, in any of the tasks. With no selector, those worth a marble. */
export function selectEvents({
  tasks,
  selectors: [first, ...rest],
}: Query): MonoTypeOperatorFunction<HarnessEvent> {
  const inTasks = (events$: Observable<HarnessEvent>): Observable<HarnessEvent> =>
    merge(...tasks.map((id) => events$.pipe(forTask(id))));
  return pipe(
    tasks.length > 0 ? connect(inTasks) : identity<Observable<HarnessEvent>>,
    first === undefined ? filter(isNotable) : ofType(first, ...rest),
  );
}

// Built-in names are in lower case, but a user's own may not be.
function spellingsOf(word: string, topics: Set<string>): string[] {
  return topics.has(word) ? [word] : [word, word.toLowerCase()];
}

function isNotable(event: HarnessEvent): boolean {
  if (event.topic === 'harness:memo' || (event.type === 'agent' && !callKind(event).isStep)) return false;
  return event.topic === 'agent:tool_result' ? event.isError : !isEdge(event);
}
