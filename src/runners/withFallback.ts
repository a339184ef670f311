import { asyncScheduler, catchError, defer, map, Observable, throwError } from 'rxjs';
import { callKind } from '../events/callKinds';
import { formatTime } from '../events/formatTime';
import { codeOf, HarnessError } from '../events/HarnessError';
import type { RunnerEvent } from '../events/RunnerEvent';
import { TEXT } from '../options/rules';
import { refuse, refuseUnlessOptions, validate } from '../options/validate';
import { status } from '../scope/publish';
import { addToError, addToReply, keepScope, withBudgetLeft } from './failedTries';
import { failureKind } from './failures';
import { type AgentRequest, assertBudgetLeft, mayEdit, type Runner } from './Runner';
import { template } from './template';

/** How long a runner is left alone after a limit whose end it did not name. */
const REST_MS = 5 * 60_000;

const cutOff = template(__dirname, 'cut-off');

interface FallbackOptions {
  /** What statuses call the fallback. Default `'the fallback'`. */
  name?: string;
}

interface Limit {
  error: HarnessError;
  end: number;
  /** The runner named the end. Otherwise it is a guess. */
  isNamed: boolean;
}

/**
 * Gives calls to `fallback` while `first` is at its usage limit. If both are, the call fails with the earlier end as
 * its `until`, for `waitOutLimits` to wait for. The fallback gets neither the request's model nor its session.
 *
 * @example
 * Workflow.create(input, { runner: waitOutLimits(withFallback(shellRunner('claude'), shellRunner('codex'))) })
 */
export function withFallback(first: Runner, fallback: Runner, options: FallbackOptions = {}): Runner {
  for (const [option, value] of Object.entries({ first, fallback }))
    if (typeof value !== 'function') refuse(option, value, "a runner, such as shellRunner('codex')");
  refuseUnlessOptions('withFallback', options, "{ name: 'codex' }");
  validate(options, { name: TEXT });

  const pair = new RunnerPair(first, fallback, options.name ?? 'the fallback');
  const runner: Runner = (request) =>
    defer(() => (callKind(request).isWork ? pair.call(request) : pair.narrate(request)));
  return Object.assign(runner, {
    narratorModel: first.narratorModel,
    isFake: first.isFake ?? fallback.isFake,
  });
}

/** Two runners, and what they have said of their limits. */
class RunnerPair {
  /** The first, then the fallback. */
  private readonly sides: readonly [Side, Side];
  /** Kept by signal, which a call still has when `waitOutLimits` makes it again. */
  private readonly cutOffCalls = new WeakSet<AbortSignal>();
  private hasTakenOver = false;
  private hasGivenUp = false;

  constructor(
    first: Runner,
    private readonly fallback: Runner,
    private readonly name: string,
  ) {
    this.sides = [{ runner: first }, { runner: withoutModelOrSession(fallback) }];
  }

  call(request: AgentRequest): Observable<RunnerEvent> {
    // With no named end, whoever waits for this call decides when to ask again.
    if (this.sides.every((side) => !isFree(side) && !side.limit?.isNamed))
      for (const side of this.sides) side.limit = undefined;
    return this.callOneOf(this.sides, request, keepScope());
  }

  /** Narration follows the work. With no small model to go to, it fails, and plain narration takes over. */
  narrate(request: AgentRequest): Observable<RunnerEvent> {
    const [first, second] = this.sides;
    const model = this.fallback.narratorModel;
    if (isFree(first)) return first.runner(request);
    return model && isFree(second)
      ? this.fallback({ ...request, model })
      : throwError(() => new HarnessError('AGENT_RATE_LIMITED', 'The Narrator has reached a usage limit.'));
  }

  private callOneOf(
    untried: readonly Side[],
    request: AgentRequest,
    inScope: ReturnType<typeof keepScope>,
  ): Observable<RunnerEvent> {
    const side = untried.find(isFree);
    if (!side) return throwError(() => this.bothLimited());
    const try$ = new Observable<RunnerEvent>((subscriber) =>
      inScope(() => this.start(side, request).subscribe(subscriber)),
    );
    return try$.pipe(
      catchError((error: HarnessError) => {
        if (codeOf(error) === 'AGENT_RATE_LIMITED') side.limit = toLimit(error);
        else if (side === this.sides[1] && isUnusable(error)) inScope(() => this.giveUpFallback(error));
        else throw error;
        if (mayEdit(request)) this.cutOffCalls.add(request.signal);
        const others = untried.filter((other) => other !== side);
        return this.callOneOf(others, withBudgetLeft(request, error.usage), inScope).pipe(
          addToReply(() => error.usage),
          catchError((next: HarnessError) => throwError(() => addToError(error.usage, next))),
        );
      }),
    );
  }

  private start(side: Side, request: AgentRequest): Observable<RunnerEvent> {
    assertBudgetLeft(request);
    const [first] = this.sides;
    if (side !== first) {
      const until = first.limit?.isNamed ? ` until ${formatTime(first.limit.end)}` : '';
      const message = `The first agent is at its usage limit${until}, so ${this.name} takes over as the ${request.agent}.`;
      // Each call says who made it, and the summary says it once.
      status(message, { importance: this.hasTakenOver ? undefined : 'critical' });
      this.hasTakenOver = true;
    }
    return side.runner(this.cutOffCalls.has(request.signal) ? withCutOffNote(request) : request);
  }

  /** A fallback that cannot work must not end a run that, without it, would have waited. */
  private giveUpFallback(error: HarnessError): void {
    const message = `The run waits for the first agent, as ${this.name} cannot take over: ${error.message}`;
    status(message, { importance: this.hasGivenUp ? undefined : 'critical' });
    this.hasGivenUp = true;
    this.sides[1].limit = {
      ...toLimit(error),
      end: Math.max(this.sides[0].limit?.end ?? 0, toLimit(error).end),
    };
  }

  private bothLimited(): HarnessError {
    const limits = this.sides.flatMap(({ limit }) => limit ?? []).sort((a, b) => a.end - b.end);
    const { error, end } = limits[0] as Limit;
    const message = `The first agent is at its usage limit, and ${this.name} cannot take over. ${error.message}`;
    const until = limits.some(({ isNamed }) => isNamed) ? new Date(end) : undefined;
    return new HarnessError('AGENT_RATE_LIMITED', message, { cause: error, ...(until && { until }) });
  }
}

interface Side {
  readonly runner: Runner;
  limit?: Limit;
}

function isFree({ limit }: Side): boolean {
  return !limit || limit.end <= asyncScheduler.now();
}

/** The agent itself has a problem that no wait will fix, such as a missing login. */
function isUnusable(error: unknown): boolean {
  const code = codeOf(error) ?? '';
  return code.startsWith('AGENT_') && failureKind(code) === 'lasting';
}

function toLimit(error: HarnessError): Limit {
  const now = asyncScheduler.now();
  const isNamed = Number(error.until) > now;
  return { error, isNamed, end: isNamed ? Number(error.until) : now + REST_MS };
}

/** Neither runner sees the other's session. A conversation then goes on through the exchange in its prompt. */
function withoutModelOrSession(runner: Runner): Runner {
  return ({ model: _, conversation, ...request }) =>
    runner({ ...request, ...(conversation && { conversation: { message: conversation.message } }) }).pipe(
      map((event) =>
        event.kind === 'session_end' && event.session ? { ...event, session: undefined } : event,
      ),
    );
}

function withCutOffNote({ prompt, conversation, ...request }: AgentRequest): AgentRequest {
  return {
    ...request,
    prompt: cutOff({ prompt }),
    ...(conversation && {
      conversation: { ...conversation, message: cutOff({ prompt: conversation.message }) },
    }),
  };
}
