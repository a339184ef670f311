import { filter, map } from 'rxjs';
import { guarded } from '../events/guarded';
import type { Draft, EventMetadata, HarnessEvent } from '../events/HarnessEvent';
import type { Scope } from '../scope/Scope';

/** An event as the classic API shows it. Its `type` is the topic. */
export interface UnifiedEvent {
  type: string;
  source: string;
  timestamp: Date;
  /** The event's own fields, which are also copied onto the event. */
  payload: unknown;
  metadata?: Pick<EventMetadata, 'taskId' | 'sessionId' | 'importance'>;
  /** A narrative's agent. */
  agent_name?: string;
  /** A narrative's text. */
  content?: string;
  [field: string]: unknown;
}

/** The classic view of a container's bus. */
export interface IEventBus {
  publish(event: Partial<UnifiedEvent> & { type: string }): void;
  /** `eventTypes` takes topics, prefixes (`agent:*`), `task:narrative` and `monologue`. Gives the unsubscribe function. */
  subscribe(
    handler: (event: UnifiedEvent) => unknown,
    options?: { eventTypes?: readonly string[] },
  ): () => void;
}

/** A key under which a container holds a `T`. */
export type Token<T> = symbol & { readonly of?: T };

/** `container.get(IEventBusToken)` gives the container's bus. */
export const IEventBusToken: Token<IEventBus> = Symbol('IEventBus');

/** @internal */
export function classicBus(root: Scope): IEventBus {
  return {
    publish(event) {
      // The topic is prefixed, so that a recording does not mistake it for a built-in event that lacks its fields.
      const draft = { type: 'classic', topic: `classic:${event.type}` } as unknown as Draft;
      root.publish(draft, { source: event.source, fields: { published: event } });
    },
    subscribe(handler, { eventTypes = ['*'] } = {}) {
      const subscription = root.run.bus.events$
        .pipe(
          map(toUnifiedEvent),
          filter(({ type }) => eventTypes.some((wanted) => matches(wanted, type))),
        )
        .subscribe(guarded(handler));
      return () => subscription.unsubscribe();
    },
  };
}

const NARRATIVE_TOPICS = ['agent:narrative', 'task:narrative', 'monologue', 'narrative'];

function matches(wanted: string, topic: string): boolean {
  if (NARRATIVE_TOPICS.includes(wanted)) return NARRATIVE_TOPICS.includes(topic);
  if (/[*:]$/.test(wanted)) return topic.startsWith(wanted.replace(/\*$/, ''));
  return topic === wanted || topic === `agent:${wanted}` || topic.startsWith(`${wanted}:`);
}

function toUnifiedEvent(event: HarnessEvent & { published?: Partial<UnifiedEvent> }): UnifiedEvent {
  const { type, topic, seq, timestamp, source, metadata, published, ...own } = event;
  const common = { type: topic, source, timestamp, metadata };
  if (published) {
    const { type, source, timestamp, metadata, ...payload } = published;
    return { ...common, payload, ...published };
  }
  const payload = event.type === 'narrative' ? { ...own, agent_name: event.agent, content: event.text } : own;
  return { ...payload, ...common, payload };
}
