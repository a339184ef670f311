import {
  EventType,
  type Interrupt,
  PROTOCOL_VERSION,
  type RunErrorEvent,
  type RunFinishedEvent,
} from '@ag-ui/core';
import { closesRun } from '../../events/Bus';
import { codeOf } from '../../events/HarnessError';
import type { AnswerEvent, HarnessEvent, QuestionEvent } from '../../events/HarnessEvent';
import { outcomeOf } from '../overview/outcome';
import { OpenParts } from './OpenParts';
import { toJson } from './toJson';
import type { AgUiEvent, AgUiOptions } from './types';
import { WorkTranslator } from './WorkTranslator';

export interface RunIds {
  threadId: string;
  runId: string;
}

type Ending = RunErrorEvent | Omit<RunFinishedEvent, keyof RunIds>;

/** One run of ours, as one or more runs of the protocol: each interrupt ends one, and the answer starts the next. */
export class AgUiRun {
  private readonly work = new WorkTranslator();
  private readonly open = new OpenParts();
  /** The open questions, by key. */
  private readonly questions = new Map<string, QuestionEvent | AnswerEvent>();
  /** Those of the protocol's run that is open. */
  private ids?: RunIds;
  /** Set between an interrupt and its answer. Work goes on meanwhile, but the client has no run to receive it in. */
  private waiting?: { held: AgUiEvent[]; asked: Set<string> };
  private tokens = { inputTokens: 0, outputTokens: 0 };
  private latest?: HarnessEvent;
  private hasEnded = false;

  constructor(
    private readonly nextIds: () => RunIds,
    private readonly options: AgUiOptions,
  ) {}

  add(event: HarnessEvent): AgUiEvent[] {
    this.latest = event;
    const isParking = 'error' in event && event.cancelled && codeOf(event.error) === 'AWAITING_INPUT';
    if (event.topic === 'harness:question') this.questions.set(event.key, event);
    if (event.topic === 'harness:answer') {
      if (!isParking) this.questions.delete(event.key);
      else if (!this.questions.has(event.key)) this.questions.set(event.key, event);
    }
    // Parking cancels what waits for the answer. For the client, that work is only suspended.
    if (isParking) return [];

    const translated = this.work.translate(event);
    if (event.seq <= (this.options.after ?? -1) && !closesRun(event)) {
      this.open.track(translated);
      return [];
    }
    if (event.topic === 'agent:session_end' && event.usage && !this.work.isReused(event)) {
      this.tokens.inputTokens += event.usage.inputTokens;
      this.tokens.outputTokens += event.usage.outputTokens;
    }
    if (event.topic === 'harness:complete') {
      const result = toJson(event.result) ?? undefined;
      const outcome = { type: 'success' } as const;
      return this.close({ type: EventType.RUN_FINISHED, outcome, ...(result !== undefined && { result }) });
    }
    if (event.topic === 'harness:error') {
      const { message, code } = event;
      if (code === 'AWAITING_INPUT' && this.questions.size > 0) return this.closeWithInterrupt();
      if (outcomeOf(event) !== 'interrupted') return this.close({ type: EventType.RUN_ERROR, message, code });
      return this.close({ type: EventType.RUN_FINISHED, outcome: { type: 'cancelled' } });
    }

    const isReply =
      (event.topic === 'harness:answer' && this.waiting?.asked.has(event.key)) ||
      (event.topic === 'harness:status' && event.refused?.kind === 'answer');
    if (!this.waiting || isReply) return this.send(translated);
    this.waiting.held.push(...translated);
    return [];
  }

  /** Ends the protocol's run if a question waits for a person. */
  interrupt(): AgUiEvent[] {
    // A replay takes its answers from the recording.
    const isAsking = [...this.questions.values()].some((question) => !('reused' in question));
    if (!isAsking || this.waiting || !this.isPastCursor) return [];
    const events = this.finish(this.toInterrupt());
    this.waiting = { held: [], asked: new Set(this.questions.keys()) };
    return events;
  }

  /** For when the events stop. A run that was killed while it had a question can still be resumed with the answer. */
  end(failure?: Error): AgUiEvent[] {
    if (this.hasEnded) return [];
    return this.questions.size > 0 && !failure ? this.closeWithInterrupt() : this.close(toRunError(failure));
  }

  private get isPastCursor(): boolean {
    return (this.latest?.seq ?? 0) >= (this.options.after ?? 0);
  }

  private closeWithInterrupt(): AgUiEvent[] {
    const { held, asked } = this.waiting ?? {};
    const isTold = held?.length === 0 && [...this.questions.keys()].every((key) => asked?.has(key));
    this.hasEnded = true;
    return isTold ? [] : this.finish(this.toInterrupt());
  }

  private close(ending: Ending): AgUiEvent[] {
    this.hasEnded = true;
    return this.finish(ending);
  }

  /** Passes events on, in a new run of the protocol if none is open. That one starts by reopening what was suspended. */
  private send(events: AgUiEvent[]): AgUiEvent[] {
    const opening: AgUiEvent[] = [];
    if (!this.ids) {
      this.ids = this.nextIds();
      const type = EventType.RUN_STARTED;
      opening.push({ type, ...this.ids, protocolVersion: PROTOCOL_VERSION, timestamp: this.now });
    }
    const reopened = opening.length > 0 ? this.open.starts() : [];
    const sent = [...(this.waiting?.held ?? []), ...events];
    this.waiting = undefined;
    this.open.track(sent);
    return [...opening, ...reopened, ...sent];
  }

  private finish(ending: Ending): AgUiEvent[] {
    const pending = this.send([]);
    const { ids, tokens, now: timestamp } = this;
    this.ids = undefined;
    this.tokens = { inputTokens: 0, outputTokens: 0 };
    const isSuspended = ending.type === EventType.RUN_FINISHED && ending.outcome?.type === 'interrupt';
    const common = {
      timestamp,
      metadata: { seq: this.latest?.seq },
      ...(tokens.inputTokens + tokens.outputTokens > 0 && { usage: [tokens] }),
    };
    const last = ending.type === EventType.RUN_ERROR ? ending : { ...ending, ...(ids as RunIds) };
    return [...pending, ...this.open.ends(isSuspended), { ...last, ...common }];
  }

  private toInterrupt(): Ending {
    const interrupts = [...this.questions.values()].map(toInterrupt);
    return { type: EventType.RUN_FINISHED, outcome: { type: 'interrupt', interrupts } };
  }

  private get now(): number {
    return +new Date(this.latest?.timestamp ?? 0);
  }
}

/** For events that stop before their run has ended, with an error or without. */
export function toRunError(failure?: Error): RunErrorEvent {
  const message = failure?.message ?? 'The events stopped before the run had ended.';
  return { type: EventType.RUN_ERROR, message, code: codeOf(failure) ?? 'UNFINISHED' };
}

function toInterrupt(question: QuestionEvent | AnswerEvent): Interrupt {
  const { key, id, text, details, metadata } = question;
  return {
    // An answer that names the key is for this very question, even if another has the same id.
    id: key,
    reason: 'input_required',
    message: text,
    ...('until' in question && question.until && { expiresAt: question.until.toISOString() }),
    metadata: { id, details, taskId: metadata.taskId },
  };
}
