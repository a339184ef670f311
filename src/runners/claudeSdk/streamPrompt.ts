import { distinctUntilChanged, EMPTY, firstValueFrom, type Observable, switchMap, tap, timer } from 'rxjs';
import type { Decoder, Progress } from '../decoders/Decoder';
import type { Message } from '../decoders/Message';

/** After a background command ends, the agent's next turn begins within this time. */
const NEXT_TURN_MS = 1500;

/**
 * A prompt as a stream that stays open until the agent has finished. The SDK ends its hooks and in-process
 * servers with its input, and a text prompt would end at the first reply, before any later turn.
 */
export function streamPrompt(
  prompt: string,
  decoder: Decoder,
  progress$: Observable<Progress>,
): AsyncIterable<Message> {
  let graceMs = 0;
  const finished$ = progress$.pipe(
    tap(() => {
      if (decoder.unfinished.length > 0) graceMs = NEXT_TURN_MS;
    }),
    distinctUntilChanged(),
    switchMap((progress) => (progress === 'finished' ? timer(graceMs) : EMPTY)),
  );
  const finished = firstValueFrom(finished$, { defaultValue: undefined });
  // A release that lacks verbatimPrompts would run "/cost is wrong" as a slash command, but for the space.
  const message = { role: 'user', content: prompt.replace(/^\//, ' /') };
  return (async function* () {
    yield { type: 'user', session_id: '', parent_tool_use_id: null, message };
    await finished;
  })();
}
