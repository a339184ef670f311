import type { Observable } from 'rxjs';
import type { AgentEvent } from '../events/HarnessEvent';

export interface MonologueOptions {
  /** How many new events make the narrator speak. Default 4. The end of the call always does. */
  minBufferSize?: number;
  /** How many events wait for the narrator at most; older ones go untold. Default 20. */
  maxBufferSize?: number;
  /** How many of its earlier narratives the narrator is shown. Default 5. */
  historySize?: number;
  /** Default: the runner's small model. */
  model?: string;
  systemPrompt?: string;
}

/** An event of the narrated call, and that call's id. */
export interface Heard {
  event: AgentEvent;
  callId: string;
}

/** The telling of one call of a `@Monologue` method. */
export interface Narration {
  hear(heard: Heard): void;
  /** Completes once all that was heard has been told. */
  readonly told$: Observable<never>;
  /** Tells the rest at once, without a model. */
  cutShort(): void;
}
