import { EMPTY, noop } from 'rxjs';
import { narrate } from '../scope/publish';
import type { Scope } from '../scope/Scope';
import type { Narration } from './Narration';
import { plainWords } from './plainWords';

/** Tells each tool call and the end of the call, at once and with no model. */
export function plainNarration(scope: Scope): Narration {
  return {
    hear({ event, callId }) {
      const text = plainWords(event, scope.cwd);
      if (text) narrate(scope, { agent: event.agent, text, callId }, event.metadata);
    },
    told$: EMPTY,
    cutShort: noop,
  };
}
