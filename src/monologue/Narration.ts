import type { Observable } from 'rxjs';
import type { AgentEvent } from '../events/HarnessEvent';

export interface MonologueOptions {
  /**
   * How many new events make the narrator speak. The end of the call always does. Default 4, and then no sooner than
   * every 15 seconds. Setting either buffer size lifts that interval.
   */
  minBufferSize?: number;
  /** How many events wait for the narrator at most; older ones are dropped. Default 20. */
  maxBufferSize?: number;
  /** How many of its earlier narratives the narrator is shown. Default 5. */
  historySize?: number;
  /** Default: the runner's small model. */
  model?: string;
  systemPrompt?: string;
}

/** An event of the narrated call, and that call's id. */
export interface CallEvent {
  event: AgentEvent;
  callId: string;
}

/** Turns the events of one invocation of a `@Monologue` method into narratives. */
export interface Narration {
  add(item: CallEvent): void;
  /** Subscribe to narrate all pending events. Completes when that is done. */
  readonly flush$: Observable<never>;
  /** Narrates pending and later events at once, without a model. */
  skipModel(): void;
  /** The work has ended, or was unsubscribed from. */
  stop(): void;
}
