import type { HarnessEvent } from '../events/HarnessEvent';
import type { Selected } from '../events/Selector';
import { NARRATOR } from '../runners/CallSettings';
import type { AgentRequest } from '../runners/Runner';

/** One call of a recording. */
export interface RecordedCall {
  start: Selected<'agent:session_start'>;
  /** Its own events, what the runner said of it, and its narration, in order. Narration can follow the end. */
  events: Selected<'agent' | 'narrative' | 'harness:status'>[];
  /** Absent when the recording stops first. */
  end?: Selected<'agent:session_end'>;
  /** The patches, in order, of the stretch of overlapping tasks and calls that it was part of. */
  patches: Selected<'agent:changes'>[];
}

/** What replay compares: the caller's input, not the template around it. */
export function inputOf({ input, prompt }: Pick<AgentRequest, 'input' | 'prompt'>): string {
  return (input ?? prompt).replace(/\r\n/g, '\n');
}

/** Its patches are then relative to its own directory, not the run's. */
export function worksOutside({ start }: RecordedCall): boolean {
  return /^\.\.([/\\]|$)/.test(start.cwd);
}

/** The calls of a recording, found by id and never by order, so that parallel work replays. */
export class RecordedCalls {
  private readonly byId = new Map<string, RecordedCall>();
  private readonly unused = new Map<string, Set<RecordedCall>>();

  constructor(events: Iterable<HarnessEvent>) {
    const bySpan = new Map<string, RecordedCall>();
    let patches: RecordedCall['patches'] = [];
    let open = 0;
    for (const event of events) {
      if (event.topic === 'task:start' || event.topic === 'agent:session_start') {
        if (open++ === 0) patches = [];
      } else if (event.type === 'task' || event.topic === 'agent:session_end') open--;

      if (event.type === 'narrative' && event.callId) this.byId.get(event.callId)?.events.push(event);
      if (event.topic === 'harness:status') bySpan.get(event.metadata.spanId)?.events.push(event);
      if (event.type !== 'agent') continue;
      if (event.kind === 'session_start') {
        const narrated = event.agent === NARRATOR && this.byId.get(event.callId.replace(/\/[^/]*$/, ''));
        bySpan.set(event.metadata.spanId, narrated || this.add({ start: event, events: [], patches }));
      }
      const call = bySpan.get(event.metadata.spanId);
      if (!call || event === call.start) continue;
      call.events.push(event);
      if (event.kind === 'changes' && !worksOutside(call)) call.patches.push(event);
      if (event.kind === 'session_end' && event.metadata.spanId === call.start.metadata.spanId)
        call.end = event;
    }
  }

  /** The call recorded under this id, whatever its input. */
  at(callId: string): RecordedCall | undefined {
    return this.byId.get(callId);
  }

  /**
   * Takes the recorded call with this request's place and input. Parallel calls in one scope are
   * numbered as they start, which can differ between runs, so a sibling with the same input serves too.
   */
  take(request: AgentRequest): RecordedCall | undefined {
    const candidates = this.unused.get(keyOf(request));
    const exact = this.byId.get(request.callId);
    const call = exact && candidates?.has(exact) ? exact : candidates?.values().next().value;
    if (call) candidates?.delete(call);
    return call;
  }

  private add(call: RecordedCall): RecordedCall {
    const key = keyOf(call.start);
    this.byId.set(call.start.callId, call);
    this.unused.set(key, (this.unused.get(key) ?? new Set<RecordedCall>()).add(call));
    return call;
  }
}

function keyOf(request: Pick<AgentRequest, 'callId' | 'input' | 'prompt'>): string {
  return `${request.callId.replace(/#\d+$/, '')}\n${inputOf(request)}`;
}
