import { randomUUID } from 'node:crypto';
import { PassThrough } from 'node:stream';
import {
  distinctUntilChanged,
  EMPTY,
  endWith,
  filter,
  ignoreElements,
  map,
  merge,
  type Observable,
  of,
  switchMap,
  take,
  takeUntil,
  tap,
  timer,
} from 'rxjs';
import { type Decoder, hasEnded, type Progress } from '../decoders/Decoder';
import type { Message } from '../decoders/Message';

/** After a background command ends, or a late steering text arrives, the agent's next turn begins within this time. */
const NEXT_TURN_MS = 1500;

/**
 * A prompt and its steering texts, as a stream that stays open until the agent has finished. The SDK ends its hooks
 * and in-process servers with its input, and a text prompt would end at the first reply, before any later turn.
 */
export function streamPrompt(
  prompt: string,
  texts$: Observable<string>,
  decoder: Decoder,
  progress$: Observable<Progress>,
): AsyncIterable<Message> {
  let graceMs = 0;
  const steering$ = texts$.pipe(
    tap(() => (graceMs = NEXT_TURN_MS)),
    // Claude Code reports what becomes of a message that has an id.
    map((text) => ({ ...toMessage(text), uuid: randomUUID() })),
    takeUntil(progress$.pipe(filter(hasEnded), endWith(null))),
  );
  const finished$ = progress$.pipe(
    tap(() => {
      if (decoder.unfinished.length > 0) graceMs = NEXT_TURN_MS;
    }),
    distinctUntilChanged(),
    switchMap((progress) => (progress === 'finished' ? timer(graceMs) : EMPTY)),
    take(1),
    ignoreElements(),
  );
  const input = new PassThrough({ objectMode: true });
  merge(of(toMessage(prompt)), steering$, finished$).subscribe({
    next: (message) => input.write(message),
    complete: () => input.end(),
  });
  return input;
}

function toMessage(text: string): Message {
  // A release that lacks verbatimPrompts would run "/cost is wrong" as a slash command, but for the space.
  const message = { role: 'user', content: text.replace(/^\//, ' /') };
  return { type: 'user', session_id: '', parent_tool_use_id: null, message };
}
