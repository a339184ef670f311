import { callKind } from '../events/callKinds';
import { codeOf } from '../events/HarnessError';
import type { EarlierParts, HarnessEvent } from '../events/HarnessEvent';
import type { Selected } from '../events/Selector';
import { addToTally, NOTHING_USED, type Tally } from '../events/Tally';
import type { PendingWork } from '../steps/PendingWork';
import { type CallRequest, comparedInput, type RecordedResult, type Recording } from '../steps/Recording';
import { parentId, unnumbered } from '../steps/stepIds';
import type { STORED_STEPS } from '../steps/storedSteps';
import { CalledWorkflows } from './CalledWorkflows';
import type { EarlierRuns, EarlierStep } from './earlierRuns';
import { FailedCalls } from './FailedCalls';
import { endsTaskLater, RecordedCommands } from './RecordedCommands';
import { RecordedOrder } from './RecordedOrder';
import { RecordedParts } from './RecordedParts';
import { RecordedQuestions } from './RecordedQuestions';
import { RecordedTiming } from './RecordedTiming';

/** The patches, in order, of tasks and calls that overlapped in time. */
export type PatchGroup = { seq: number; patch: string }[];

/** One call of a recording. */
export interface RecordedCall {
  start: Selected<'agent:session_start'>;
  /** The call's own events, its statuses and its narration, in order. Narration can follow the end. */
  events: Selected<'agent' | 'narrative' | 'harness:status'>[];
  /** Absent when the recording stops first. */
  end?: Selected<'agent:session_end'>;
  /** The call replied, or the workflow went on from its failure. A resume makes any other call again. */
  isReusable: boolean;
  patches: PatchGroup;
}

/**
 * The calls, checks and memos of a recording, found by id and never by order, so that parallel work
 * replays. The events may be those of several runs, each resuming the one before. `earlier` has the runs before those.
 */
export class RecordedCalls {
  /** What all those runs used, each call counted once. */
  readonly spent: Tally;
  readonly runIds: string[] = [];
  readonly commands = new RecordedCommands();
  readonly questions = new RecordedQuestions();
  readonly calledWorkflows = new CalledWorkflows();
  private readonly recordedParts: RecordedParts;
  private readonly timing: RecordedTiming;
  private readonly byId = new Map<string, RecordedCall>();
  private readonly unused = new Map<string, Set<RecordedCall>>();
  private readonly results = new Map<string, RecordedResult>();
  private readonly patchGroups = new Map<RecordedResult, PatchGroup>();
  private scopesWithSteps?: Set<string>;

  constructor(events: Iterable<HarnessEvent>, earlier?: EarlierRuns) {
    this.timing = new RecordedTiming(earlier?.runIds.length);
    this.recordedParts = new RecordedParts(earlier?.parts);
    if (earlier) this.restore(earlier);
    let spent = earlier?.spent ?? NOTHING_USED;
    for (const call of this.read(events)) {
      const before = this.byId.get(call.start.callId);
      const isCounted = call.start.reused && (earlier ?? before);
      if (!isCounted) spent = addCallToTally(call, spent);
      if (call.isReusable || !before?.isReusable) this.byId.set(call.start.callId, call);
    }
    for (const call of this.byId.values()) {
      const key = lookupKey(call.start);
      this.unused.set(key, (this.unused.get(key) ?? new Set<RecordedCall>()).add(call));
    }
    this.spent = spent;
  }

  /** The time and cost that a resume starts from. */
  get parts(): EarlierParts | undefined {
    const { total } = this.recordedParts;
    return total && { ...total, used: this.spent };
  }

  /** How long the step that ended with this event took when it was performed. */
  timeTaken(end: HarnessEvent): number | undefined {
    return this.timing.intervals.get(end)?.ms;
  }

  get hasSuccessfulCall(): boolean {
    return [...this.byId.values()].some(({ end }) => end && !end.error);
  }

  /** The call recorded under this id, whatever its input. */
  callById(callId: string): RecordedCall | undefined {
    return this.byId.get(callId);
  }

  /**
   * Takes the recorded call with this request's scope and input. Parallel calls in one scope are
   * numbered as they start, which can differ between runs, so a sibling with the same input serves too.
   */
  takeMatchingCall(request: CallRequest): RecordedCall | undefined {
    const call = this.findMatchingCall(request);
    if (call) this.unused.get(lookupKey(request))?.delete(call);
    return call;
  }

  findMatchingCall(request: CallRequest): RecordedCall | undefined {
    const candidates = this.unused.get(lookupKey(request));
    const exact = this.byId.get(request.callId);
    return exact && candidates?.has(exact) ? exact : candidates?.values().next().value;
  }

  /** The order in which the steps end that a run of this mode can repeat. */
  order(mode: Recording['mode'], pending: PendingWork): RecordedOrder {
    const calls = [...this.byId.values()].filter(({ isReusable }) => isReusable || mode === 'replay');
    const ends = [...calls, ...this.questions.usableIn(mode).values()].flatMap(({ end }) => end ?? []);
    const steps = [...ends, ...this.results.values()].flatMap((end) => {
      const interval = this.timing.intervals.get(end);
      return interval ? [[end, interval] as const] : [];
    });
    // A cancel waits for all that ended before it.
    const cancels = (mode === 'replay' ? this.commands.all.filter(endsTaskLater) : []).map(
      ({ event }) => [event, { run: 0, startSeq: -1, endSeq: event.seq, delay: 0 }] as const,
    );
    return new RecordedOrder([...steps, ...cancels], pending);
  }

  findResult(stepId: string): RecordedResult | undefined {
    return this.results.get(stepId);
  }

  /** Whether any scope has a memo of this name, for any subject. */
  hasMemo(name: keyof typeof STORED_STEPS): boolean {
    return [...this.results.keys()].some((id) => `/${id}`.includes(`/${name} `));
  }

  hasStepsIn(scopeId: string): boolean {
    const scopesAround = (id: string): string[] =>
      parentId(id) ? [parentId(id), ...scopesAround(parentId(id))] : [];
    const stepIds = (): string[] => [
      ...this.byId.keys(),
      ...this.results.keys(),
      ...this.questions.usableIn('resume').keys(),
    ];
    return (this.scopesWithSteps ??= new Set(stepIds().flatMap(scopesAround))).has(scopeId);
  }

  patchesAround(result: RecordedResult): PatchGroup {
    return this.patchGroups.get(result) ?? [];
  }

  /** All that a resume can use of these runs. */
  toEarlierRuns(): EarlierRuns {
    const toStep = (events: EarlierStep['events'], isReusable: boolean, end?: HarnessEvent): EarlierStep => ({
      events,
      isReusable,
      interval: end && this.timing.intervals.get(end),
    });
    const [calls, questions] = [this.byId.values(), this.questions.usableIn('resume').values()];
    return {
      runIds: this.runIds,
      spent: this.spent,
      parts: this.parts,
      steers: this.commands.steers,
      calledWorkflows: this.calledWorkflows.all,
      steps: [
        ...[...calls].map(({ start, events, isReusable, end }) =>
          toStep([start, ...events], isReusable, end),
        ),
        ...[...this.results.values()].map((result) => toStep([result], true, result)),
        ...[...questions].map(({ start, end }) => toStep([end ?? (start as HarnessEvent)], !!end, end)),
      ],
    };
  }

  private restore({ runIds, steers, calledWorkflows, steps }: EarlierRuns): void {
    this.runIds.push(...runIds);
    this.commands.all.push(...steers);
    for (const [id, inputHash] of calledWorkflows) this.calledWorkflows.add(id, inputHash);
    for (const { events, isReusable, interval } of steps) {
      const [first, ...rest] = events;
      let end: HarnessEvent | undefined = first;
      if (first.topic === 'agent:session_start') {
        const call = toCall(first, rest as RecordedCall['events'], isReusable);
        this.byId.set(first.callId, call);
        end = call.end;
      } else if (isResult(first)) this.results.set(first.callId, first);
      else this.questions.restore(first as Selected<'harness:question' | 'harness:answer'>, isReusable);
      if (end && interval) this.timing.intervals.set(end, interval);
    }
  }

  private read(events: Iterable<HarnessEvent>): RecordedCall[] {
    const calls: RecordedCall[] = [];
    const latest = new Map<string, RecordedCall>();
    const bySpan = new Map<string, RecordedCall>();
    const failedCalls = new FailedCalls(this.calledWorkflows);
    let [patches, open]: [PatchGroup, number] = [[], 0];

    for (const event of events) {
      const { runId, spanId } = event.metadata;
      if (runId !== this.runIds.at(-1)) {
        this.runIds.push(runId);
        bySpan.clear();
        open = 0;
      }
      if (event.topic === 'task:start' || event.topic === 'agent:session_start') {
        if (open++ === 0) patches = [];
      } else if (event.type === 'task' || event.topic === 'agent:session_end') open--;

      if (event.topic === 'agent:session_start') {
        const narratedCall = !callKind(event).isWork && latest.get(parentId(event.callId));
        const call = narratedCall || { start: event, events: [], isReusable: false, patches };
        bySpan.set(spanId, call);
        if (!narratedCall) latest.set(event.callId, calls[calls.push(call) - 1] as RecordedCall);
      }
      const call = event.type === 'narrative' ? latest.get(event.callId ?? '') : bySpan.get(spanId);
      const isPartOfCall =
        event.type === 'agent' || event.type === 'narrative' || event.topic === 'harness:status';
      if (call && isPartOfCall && event !== call.start) call.events.push(event);
      if (isCallEnd(event) && spanId === call?.start.metadata.spanId) {
        [call.end, call.isReusable] = [event, !event.error];
      }
      if (isResult(event)) {
        this.results.set(event.callId, event);
        this.patchGroups.set(event, patches);
      }
      // A patch from outside the run's directory is relative to its own, and so in no group.
      const { patch, cwd = call?.start.cwd ?? '.' } = event as { patch?: unknown; cwd?: string };
      const isInRunFolder =
        ['agent', 'harness', 'validation'].includes(event.type) && !/^\.\.([/\\]|$)/.test(cwd);
      if (isInRunFolder && typeof patch === 'string') patches.push({ seq: event.seq, patch });
      failedCalls.observe(event, call);
      for (const index of [
        this.commands,
        this.questions,
        this.calledWorkflows,
        this.timing,
        this.recordedParts,
      ])
        index.observe(event);
    }
    return calls;
  }
}

/** The workflow never saw the end of a steered call, which was to be made again under the same id. */
export function isCallEnd(event: HarnessEvent): event is Selected<'agent:session_end'> {
  return event.topic === 'agent:session_end' && codeOf(event.error) !== 'STEERED';
}

export function isResult(event: HarnessEvent): event is RecordedResult {
  return event.topic === 'harness:memo' || (event.topic === 'validation:complete' && !event.cancelled);
}

/** It has no patch group, which only a replay needs. */
function toCall(
  start: RecordedCall['start'],
  events: RecordedCall['events'],
  isReusable: boolean,
): RecordedCall {
  const end = events.filter(isCallEnd).find(({ metadata }) => metadata.spanId === start.metadata.spanId);
  return { start, events, end, isReusable: isReusable && end !== undefined, patches: [] };
}

function addCallToTally({ start, events }: RecordedCall, before: Tally): Tally {
  const ends = events.filter((event) => event.topic === 'agent:session_end');
  const hasEnded = ends.some(({ metadata }) => metadata.spanId === start.metadata.spanId);
  return ends.reduce(addToTally, hasEnded ? before : addToTally(before, start));
}

function lookupKey(request: CallRequest): string {
  return `${unnumbered(request.callId)}\n${request.follows ?? ''}\n${comparedInput(request)}`;
}
