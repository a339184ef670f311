import { defer, lastValueFrom } from 'rxjs';
import { HarnessError } from '../events/HarnessError';
import type { MemoEvent } from '../events/HarnessEvent';
import { requireScope } from '../scope/findScope';
import type { Scope } from '../scope/Scope';
import { scoped } from '../scope/scoped';
import { repeatChanges } from './files';
import { pendingWorkKey } from './PendingWork';
import { type Recording, sourceRecordingKey } from './Recording';
import { decide, type ReuseRule, runStep, type StepDefinition } from './step';
import { peekStepId, skipStepIds, takeStepId } from './stepIds';
import { STORED_STEPS } from './storedSteps';

/**
 * A step whose result is a JSON value, recorded as a `harness:memo` event. Each `run` takes the next id for its name
 * (`name`, `name#2`…). The getters look at that id without taking it.
 */
export class Memo<T> {
  constructor(
    private readonly name: string,
    private readonly rule: ReuseRule,
    /** It ends in its recorded order, as calls do. The runtime's own memos cannot: a rerun leaves many of them out. */
    private readonly isOrdered = false,
  ) {}

  /** The value that the recording holds, whether or not this run reuses it. */
  get recorded(): T | undefined {
    const scope = openScope();
    const recording = scope.run.get(sourceRecordingKey);
    return recording && (findMemo(recording, peekStepId(scope, this.name))?.value as T | undefined);
  }

  /** All the values that the recording holds, from that one on. Only for a memo whose value is never `undefined`. */
  get allRecorded(): T[] {
    const scope = openScope();
    const recording = scope.run.get(sourceRecordingKey);
    const values: T[] = [];
    for (;;) {
      const found = recording && findMemo(recording, peekStepId(scope, this.name, values.length));
      if (!found) return values;
      values.push(found.value as T);
    }
  }

  /** What running it now would do. */
  get action(): 'reuse' | 'perform' | 'refuse' {
    const scope = openScope();
    const find = (recording: Recording): unknown => findMemo(recording, peekStepId(scope, this.name));
    return decide(scope, { rule: this.rule, find }).action;
  }

  /**
   * Gives the result of `work`, or the recorded one. Work that changes the run's files says how a replay is to repeat
   * that: it calls `attachPatch`, or comes with `writeFiles`.
   */
  async run(
    work: (attachPatch: (patch: string) => void) => T | Promise<T>,
    writeFiles?: (value: T) => void,
  ): Promise<T> {
    const scope = openScope();
    const step = this.stepIn(scope);
    const since = scope.run.bus.nextSeq;
    const publish = (value: T, { patch, innerSteps }: Pick<MemoEvent, 'patch' | 'innerSteps'>): T =>
      this.publish(scope, step.id, value, {
        ...(patch && { patch }),
        ...(this.isOrdered && { since, ...(innerSteps?.length && { innerSteps }) }),
      });
    return runStep(scope, {
      ...step,
      perform: () =>
        scope.run.get(pendingWorkKey).during(async ({ stepIds }) => {
          let patch: string | undefined;
          const value = await work((given) => (patch = given));
          return publish(value, { patch, innerSteps: [...stepIds] });
        }),
      repeat: async (recorded, recording) => {
        const value = recorded.value as T;
        skipStepIds(scope, recorded.innerSteps ?? []);
        const changes$ = defer(() => repeatChanges(scope, recorded, () => writeFiles?.(value)));
        const inTurn = { work: () => recording.inOrder(recorded, changes$) };
        await lastValueFrom(this.isOrdered ? scoped(scope.run, { kind: 'group' }, inTurn) : changes$);
        return publish(value, recorded);
      },
    });
  }

  /** `run`, for work that waits for nothing. The value is recorded when this returns. */
  runSync(work: () => T): T {
    const scope = openScope();
    const step = this.stepIn(scope);
    return runStep(scope, {
      ...step,
      perform: () => this.publish(scope, step.id, work()),
      repeat: ({ value }) => this.publish(scope, step.id, value as T),
    });
  }

  /** For a step that the workflow leaves out. Fails with `message` in a replay whose recording has the step. */
  assertSkippable(message: string): void {
    const isRequired = decide(openScope(), { rule: this.rule, find: () => undefined }).action === 'refuse';
    if (isRequired && this.action === 'reuse') throw new HarnessError('REPLAY_MISMATCH', message);
  }

  private stepIn(scope: Scope): Pick<StepDefinition<MemoEvent, T>, 'id' | 'rule' | 'find'> {
    const id = takeStepId(scope, this.name);
    return { id, rule: this.rule, find: (recording) => findMemo(recording, id) };
  }

  private publish(scope: Scope, stepId: string, value: T, fields?: Partial<MemoEvent>): T {
    // Where a replay can do without the memo, no value means that there is nothing to record.
    if (value === undefined && this.rule.replay !== 'require') return value;
    scope.nearestOpen.publish({ type: 'harness', topic: 'harness:memo', callId: stepId, value }, { fields });
    // A failed write has ended the run by now, and the workflow must not act on what was not recorded.
    if (scope.reason) throw scope.reason;
    return value;
  }
}

/**
 * One of the runtime's own memos. `subject` tells apart those of one name.
 *
 * @example
 * const parent = await memo<string>('parent').run(() => readHead(repository));
 */
export function memo<T>(name: keyof typeof STORED_STEPS, subject?: string | number): Memo<T> {
  return new Memo(subject === undefined ? name : `${name} ${subject}`, STORED_STEPS[name]);
}

function findMemo(recording: Recording, id: string): MemoEvent | undefined {
  return recording.findResult(id) as MemoEvent | undefined;
}

function openScope(): Scope {
  const scope = requireScope();
  if (scope.reason) throw scope.reason;
  return scope;
}
