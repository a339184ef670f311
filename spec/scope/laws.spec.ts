import { join } from 'node:path';
import fc from 'fast-check';
import { assertLaws } from '../../src/testing/assertLaws';
import { runVirtually } from '../../src/testing/runVirtually';
import { line, muteErrors, withTopic } from '../harness/runs';
import { folder } from '../support/folders';
import { createReplayable, finish, plans, replayablePlans, start } from './generatedRuns';

const numRuns = Number(process.env.LAW_RUNS ?? 150);
const holds = (seed, ...property) => fc.assert(fc.asyncProperty(...property), { seed, numRuns });
const story = (run) => run.first.map((event) => `${line(event)} in ${event.metadata.spanId}`);

describe('in any workflow', () => {
  let logged;
  beforeEach(() => {
    jest.useFakeTimers({ doNotFake: ['nextTick', 'queueMicrotask'] });
    logged = muteErrors();
  });

  it('a run opens once and closes once, and nothing follows', () =>
    holds(1, plans, async (plan) => {
      const [run] = await finish(start(plan));
      run.state.context?.emit('late');
      run.state.context?.step({ step: 'late' });
      run.state.abort();

      const topics = run.first.map(({ topic }) => topic);
      const closing = run.result ? 'harness:complete' : 'harness:error';
      expect(topics.filter((topic) => /^harness:(start|complete|error)$/.test(topic))).toEqual([
        'harness:start',
        closing,
      ]);
      expect([topics[0], topics.at(-1)]).toEqual(['harness:start', closing]);
      expect(logged).not.toHaveBeenCalled();
    }));

  it('all that starts closes once, children before parents', async () => {
    const seen = new Set();
    await holds(2, plans, async (plan) => {
      const [run] = await finish(start(plan));
      assertLaws(run.first);
      for (const { topic, cancelled, error } of run.first) {
        seen.add(cancelled ? `${topic} cancelled` : topic);
        if (error?.code === 'CANCELLED' && topic === 'agent:session_end') expect(cancelled).toBe(true);
      }
    });
    const endings = ['phase:failed', 'task:failed', 'agent:session_end'].flatMap((end) => [
      end,
      `${end} cancelled`,
    ]);
    expect([...seen]).toEqual(
      expect.arrayContaining([...endings, 'phase:complete', 'task:complete', 'reaction']),
    );
  });

  it('each question closes once, and each command takes effect', async () => {
    const seen = new Set();
    const asking = plans.filter(({ work }) => JSON.stringify(work).includes('question'));
    await holds(7, asking, async (plan) => {
      const [{ first }] = await finish(start(plan));
      assertLaws(first, { isLive: true });
      const ids = (topic) => withTopic(first, topic).map(({ callId }) => callId);
      expect(ids('harness:answer').sort()).toEqual(ids('harness:question').sort());
      for (const { kind, metadata, timestamp } of withTopic(first, 'harness:command')) {
        seen.add(kind);
        const end = first.findLast(({ metadata: { spanId } }) => spanId === metadata.spanId);
        if (kind === 'cancel') expect(end).toMatchObject({ type: 'task', timestamp });
      }
      for (const { timedOut, cancelled, error } of withTopic(first, 'harness:answer'))
        seen.add(cancelled ? 'withdrawn' : timedOut ? 'default' : (error?.code ?? 'answered'));
    });
    expect(seen).toEqual(
      new Set('answer steer cancel pause continue answered default withdrawn QUESTION_TIMEOUT'.split(' ')),
    );
  });

  it('all subscribers see the same events in the same order', () =>
    holds(3, plans, async (plan) => {
      const [{ first, second, sunk, result }] = await finish(start(plan));
      expect(first.map(({ seq }) => seq)).toEqual([...first.keys()]);
      for (const other of [second, sunk, result?.events ?? first]) {
        expect(other.map((event) => first.indexOf(event))).toEqual([...first.keys()]);
      }
    }));

  it('a handler that throws or rejects is logged, and changes nothing else', () =>
    holds(4, plans, fc.constantFrom('*', 'task', 'agent:*', 'harness'), async (plan, selector) => {
      const [calm] = await finish(start(plan));
      const error = new Error('handler');
      const throws = jest.fn(() => {
        throw error;
      });
      const rejects = jest.fn(() => Promise.reject(error));
      logged.mockClear();

      const [run] = await finish(
        start(plan, (harness) => harness.on(selector, throws).on(selector, rejects)),
      );
      expect(story(run)).toEqual(story(calm));
      expect(run.second).toHaveLength(calm.first.length);
      expect(rejects).toHaveBeenCalledTimes(throws.mock.calls.length);
      expect(logged.mock.calls.map(([, cause]) => cause)).toEqual(
        Array(throws.mock.calls.length * 2).fill(error),
      );
    }));

  it('run() settles with the original error, once its sinks have finished and nothing is left', () =>
    holds(5, plans, async (plan) => {
      const [run] = await finish(start(plan));
      expect(run.left).toEqual({ bodies: 0, calls: 0, listeners: 0, timers: 0 });
      expect(run.sunkInTime).toBe(run.first.length);
      if (run.result) return;
      expect([run.reason, run.state.thrown]).toContain(run.error);
      expect(withTopic(run.first, 'harness:error')[0].cause).toBe(run.error);
    }));

  it('two runs share nothing', () =>
    holds(6, plans, plans, async (plan, otherPlan) => {
      const [alone] = await finish(start(plan));
      const [other, run] = await finish(start(otherPlan), start(plan));
      expect(story(run)).toEqual(story(alone));
      assertLaws(other.first);
      expect(run.first[0].metadata.runId).not.toBe(other.first[0].metadata.runId);
      expect(run.state).not.toBe(other.state);
      if (run.state.context)
        expect(run.state.context.agents.coder).not.toBe(other.state.context?.agents.coder);
    }));
});

it('a run with questions and commands replays to the same result', () => {
  const recording = join(folder(), 'run.jsonl');
  // The last call's prompt holds all that the work gave, in order.
  const ending = ({ result, error, events }) =>
    error?.message ?? [result, withTopic(events, 'agent:session_start').at(-1).prompt];
  return holds(8, replayablePlans, async (plan) => {
    const live = await runVirtually(createReplayable(plan, { record: recording }));
    const replay = await runVirtually(createReplayable(plan, { mode: 'replay', recording }));
    assertLaws(live.events, { isLive: true });
    assertLaws(replay.events);
    expect(ending(replay)).toEqual(ending(live));
  });
});
