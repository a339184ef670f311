import { CodingAgent, HarnessError, PlannerAgent, ReviewAgent } from '@openharness/sdk';
import { join } from 'node:path';
import {
  concat,
  defer,
  delay,
  EMPTY,
  merge,
  NEVER,
  of,
  race,
  retry,
  Subject,
  throwError,
  timeout,
} from 'rxjs';
import { end, inVirtualTime, only, outcomeOf, reads, replying, said, scripted } from '../agents/scripted';
import { lineIn, script } from './scripts';

const ask$ = ({ agents }) => agents.asker.ask$('Go');

describe('an agent call', () => {
  it("puts the runner's events on the bus, after a session_start that shows the request", () => {
    const usage = { inputTokens: 1, outputTokens: 2 };
    const runner = scripted(() => of(said('Hmm'), reads('a'), end('Done', { usage }), said('Too late')));
    const { events } = inVirtualTime(
      ({ agents, task }) =>
        agents.asker.ask$('Go', { cwd: 'b', sessionId: 'mine' }).pipe(task('T1', { cwd: 'a' })),
      { runner, cwd: '/project', model: 'large' },
    );
    const own = events.filter(({ type }) => type === 'agent');
    expect(own).toMatchObject([
      { topic: 'agent:session_start', callId: 'T1/Asker', prompt: 'Go', cwd: join('a', 'b'), model: 'large' },
      { topic: 'agent:text', text: 'Hmm' },
      { topic: 'agent:tool_call', name: 'Read' },
      { topic: 'agent:session_end', output: 'Done', usage },
    ]);
    expect(own[0]).not.toHaveProperty('signal');
    for (const event of own)
      expect(event).toMatchObject({ source: 'Asker', metadata: { taskId: 'T1', sessionId: 'mine' } });
    expect(runner.requests).toMatchObject([{ cwd: '/project/a/b', taskId: 'T1', sessionId: 'mine' }]);
  });

  it('fails when the runner ends with no result', () => {
    expect(inVirtualTime(ask$, { runner: () => EMPTY }).error.code).toBe('AGENT_NO_RESULT');
  });

  it("closes a failed session with the runner's error, and what it had used", () => {
    const usage = { inputTokens: 1, outputTokens: 2 };
    const failure = new HarnessError('AGENT_FAILED', 'Offline', { usage });
    const { error, events } = inVirtualTime(ask$, { runner: () => throwError(() => failure) });
    expect(error).toBe(failure);
    expect(only(events, 'agent:session_end')).toMatchObject([{ error: failure, usage }]);
  });

  it('is stopped by its own signal', async () => {
    const [controller, runner] = [new AbortController(), scripted(() => NEVER)];
    const { error, events } = await outcomeOf(
      ({ agents }) => {
        const reply = agents.asker.ask('Go', { signal: controller.signal });
        controller.abort();
        return reply;
      },
      { runner },
    );
    expect([error.code, runner.requests[0].signal.aborted]).toEqual(['ABORTED', true]);
    expect(only(events, 'agent:session_end')).toMatchObject([{ cancelled: true }]);
  });

  it('starts no agent when its signal has aborted already', async () => {
    const runner = replying('unused');
    const { error } = await outcomeOf(
      ({ agents }) => agents.asker.ask('Go', { signal: AbortSignal.abort() }),
      {
        runner,
      },
    );
    expect([error.code, runner.requests]).toEqual(['ABORTED', []]);
  });
});

describe('access', () => {
  function granted(options) {
    const runner = replying('{"passed":true,"tickets":[]}');
    inVirtualTime(
      ({ agents: { coder, reviewer, planner, asker } }) =>
        concat(
          coder.execute$('Go', { allowedTools: ['Own'] }),
          reviewer.review$('Go'),
          planner.plan$('Go'),
          asker.ask$('Go'),
          asker.ask$('Go', { access: 'none' }),
        ),
      { agents: { coder: CodingAgent, reviewer: ReviewAgent, planner: PlannerAgent }, runner, ...options },
    );
    return runner.requests.map(({ access, allowedTools = [] }) => [access, ...allowedTools].join(' '));
  }

  it.each([
    [{}, 'edit Own'],
    [{ allowAll: true }, 'all Own'],
    [{ allowedTools: ['Bash', 'Own'] }, 'edit Own Bash'],
  ])('with %j is "%s" for the Coder, and no wider for the others', (options, coder) => {
    expect(granted(options)).toEqual([coder, 'read', 'read', 'read', 'none']);
  });
});

describe('a callId', () => {
  function idsWhen(delays) {
    const runner = scripted(({ prompt }) => of(end('Done')).pipe(delay(delays[prompt])));
    inVirtualTime(
      ({ agents: { asker }, phase, task }) => {
        const twice$ = (prompt, id) => concat(asker.ask$(prompt), asker.ask$(prompt)).pipe(task(id));
        return concat(merge(twice$('a', 'T1'), twice$('b', 'T/2#2')), twice$('c', 'T1')).pipe(phase('Work'));
      },
      { runner },
    );
    return runner.requests.map(({ prompt, callId }) => `${prompt} ${callId}`).sort();
  }

  it('names the phases, tasks, agent and occurrence, whichever task is faster', () => {
    const ids = [
      'a Work/T1/Asker',
      'a Work/T1/Asker#2',
      'b Work/T%2F2%232/Asker',
      'b Work/T%2F2%232/Asker#2',
      'c Work/T1#2/Asker',
      'c Work/T1#2/Asker#2',
    ];
    expect(idsWhen({ a: 1, b: 9, c: 1 })).toEqual(ids);
    expect(idsWhen({ a: 9, b: 1, c: 1 })).toEqual(ids);
  });
});

describe('timeout with retry', () => {
  it('closes each attempt before the next, in virtual time', () => {
    const runner = scripted((_, index) => (index < 2 ? NEVER : 'Done'));
    const { result, events } = inVirtualTime((context) => ask$(context).pipe(timeout(1000), retry(2)), {
      runner,
    });
    expect(result).toBe('Done');
    expect(events.filter(({ type }) => type === 'agent')).toMatchObject([
      { callId: 'Asker' },
      { cancelled: true },
      { callId: 'Asker#2' },
      { cancelled: true },
      { callId: 'Asker#3' },
      { output: 'Done' },
    ]);
  });

  it('starts the next agent only when the process of the last one is gone', async () => {
    const { cwd, runner } = script(`
      if [ -f pid ]; then kill -0 "$(cat pid)" 2>/dev/null && echo together || echo alone; exit; fi
      trap 'sleep 0.3; exit' TERM INT
      echo $$ > pid
      while :; do sleep 0.05; done`);
    // The time is up as soon as the first agent is known to be at work.
    const timeUp$ = new Subject();
    void lineIn(cwd, 'pid').then(() => timeUp$.error(new Error('Time is up')));
    const { result } = await outcomeOf(
      ({ agents }) => {
        const limits = [timeUp$, NEVER];
        return race(
          agents.coder.execute$('Go'),
          defer(() => limits.shift()),
        ).pipe(retry(1));
      },
      { agents: { coder: CodingAgent }, runner, cwd },
    );
    expect(result.summary).toBe('alone');
  });
});
