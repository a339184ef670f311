import { inspect } from 'node:util';
import {
  BehaviorSubject,
  defer,
  EMPTY,
  ignoreElements,
  map,
  type Observable,
  Subject,
  type Subscription,
  takeWhile,
  timeout,
} from 'rxjs';
import { NARRATOR } from '../events/callKinds';
import type { AgentEvent } from '../events/HarnessEvent';
import { call } from '../runners/call';
import type { Runner } from '../runners/Runner';
import { template } from '../runners/template';
import { narrate } from '../scope/publish';
import type { Scope } from '../scope/Scope';
import { isTooSoon$ } from './interval';
import type { CallEvent, MonologueOptions, Narration } from './Narration';
import { narrationBudgetKey } from './narrationBudget';
import { clip, plainNarration } from './plainNarration';

/** The most that narration delays the end of a call. */
const FLUSH_TIMEOUT_MS = 4000;

const systemPrompt = template(__dirname, 'narrator-system');
const prompt = template(__dirname, 'narrator');

/**
 * Has a small model narrate a call's events, one batch at a time. If that fails, or would take narration over its
 * share of the run's cost, plain narration takes over.
 */
export class ModelNarration implements Narration {
  private readonly busy$ = new BehaviorSubject(false);
  private readonly asked$ = new Subject<void>();
  private readonly budget: { readonly allowsCall: boolean };
  private readonly intervals?: Subscription;
  private isTooSoon = false;
  private readonly history: string[] = [];
  private buffer: CallEvent[] = [];
  /** How many events arrived since the last request. */
  private newEvents = 0;
  private requestCount = 0;
  private isFlushing = false;
  /** Where the run's events stood once the last call had ended. */
  private seqAfterCall?: number;
  /** Nothing has happened between that end and the flush, so the flush holds back that call's reply. */
  private holdsReply = false;
  private pendingRequest?: Subscription;
  private fallback?: Narration;

  readonly flush$: Observable<never> = defer(() => {
    this.isFlushing = true;
    this.holdsReply = this.seqAfterCall === this.scope.run.bus.nextSeq;
    this.askIfDue();
    return this.busy$.pipe(
      takeWhile(Boolean),
      ignoreElements(),
      timeout({ first: FLUSH_TIMEOUT_MS, with: () => (this.skipModel(), EMPTY) }),
    );
  });

  constructor(
    private readonly scope: Scope,
    private readonly runner: Runner,
    private readonly options: MonologueOptions,
  ) {
    this.budget = scope.run.get(narrationBudgetKey);
    // A method that sets a buffer size has chosen its own pace.
    if ((options.minBufferSize ?? options.maxBufferSize) !== undefined) return;
    this.intervals = isTooSoon$(scope, this.asked$).subscribe((isTooSoon) => {
      this.isTooSoon = isTooSoon;
      this.askIfDue();
    });
  }

  add(item: CallEvent): void {
    if (this.fallback) return this.fallback.add(item);
    if (toPromptLine(item.event) === undefined) return;
    this.buffer = [...this.buffer, item].slice(-this.maxBufferSize);
    this.newEvents++;
    this.isFlushing = this.holdsReply = false;
    this.askIfDue();
    if (item.event.kind === 'session_end') this.seqAfterCall = this.scope.run.bus.nextSeq;
  }

  skipModel(): void {
    this.pendingRequest?.unsubscribe();
    this.fallback = plainNarration(this.scope);
    for (const item of this.buffer.splice(0)) this.fallback.add(item);
    this.busy$.next(false);
  }

  stop(): void {
    this.intervals?.unsubscribe();
  }

  private get maxBufferSize(): number {
    return Math.max(1, this.options.maxBufferSize ?? 20, this.options.minBufferSize ?? 1);
  }

  private askIfDue(): void {
    if (!this.busy$.value && this.buffer.length > 0) this.takeNextBatch();
  }

  private takeNextBatch(): void {
    if (!this.budget.allowsCall) this.skipModel();
    else if (this.isDue()) this.ask(this.buffer);
    else this.busy$.next(false);
  }

  private isDue(): boolean {
    if (this.isTooSoon && !this.isFlushing) return false;
    const enough = this.isFlushing ? 1 : Math.min(this.options.minBufferSize ?? 4, this.maxBufferSize);
    return this.buffer.length > 0 && this.newEvents > 0 && this.newEvents >= enough;
  }

  private ask(batch: CallEvent[]): void {
    const { event, callId } = batch.at(-1) as CallEvent;
    const { historySize = 5, model = this.runner.narratorModel } = this.options;
    this.newEvents = 0;
    this.busy$.next(true);
    this.asked$.next();

    const request = {
      agent: NARRATOR,
      callId: `${callId}/${NARRATOR}#${++this.requestCount}`,
      access: 'none' as const,
      model,
      systemPrompt: this.options.systemPrompt ?? systemPrompt(),
      prompt: prompt({
        agent: event.agent,
        history: this.history.slice(Math.max(0, this.history.length - historySize)),
        events: batch.map((item) => toPromptLine(item.event)),
        mustSpeak: this.isFlushing || batch.length >= this.maxBufferSize,
      }),
    };
    const onReply = (text: string): void => {
      // "..." means nothing to say yet: the events wait for the next batch.
      if (!/^["'`\s.…]*$/.test(text)) {
        this.buffer = this.buffer.filter((item) => !batch.includes(item));
        this.history.push(text);
        narrate(this.scope, { agent: event.agent, text, callId }, event.metadata);
      }
      this.takeNextBatch();
    };
    const pendingRequest = this.scope.enter(() =>
      call(this.scope.run, request, { runner: this.runner, holdsReply: () => this.holdsReply })
        .pipe(map(({ output }) => clip(output, 400)))
        .subscribe({
          next: onReply,
          error: () => this.scope.closed || this.skipModel(),
        }),
    );
    if (!pendingRequest.closed) this.pendingRequest = pendingRequest;
  }
}

function toPromptLine(event: AgentEvent): string | undefined {
  switch (event.kind) {
    case 'thinking':
      return `Thought: ${clip(event.text, 300)}`;
    case 'text':
      return `Said: ${clip(event.text, 300)}`;
    case 'tool_call':
      return `Used ${event.name}: ${clip(inspect(event.input, { maxStringLength: 150 }), 300)}`;
    case 'tool_result':
      return `${event.isError ? 'The tool failed' : 'The tool gave'}: ${clip(event.output, 200)}`;
    case 'session_end':
      return event.error ? undefined : `Finished with: ${clip(event.output, 600)}`;
    default:
      return undefined;
  }
}
