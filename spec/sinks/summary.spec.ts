import { CodingAgent, defineHarness } from '@openharness/sdk';
import { catchError, concat, defer, delay, EMPTY, merge, of, retry, throwError, toArray } from 'rxjs';
import { summary } from '../../src/sinks/summary';
import { marbles } from '../operators/marbles';

it('gives time, attempts, tokens and cost for each task, and counts those that did not run', () =>
  marbles(({ expectObservable }) => {
    const usage = { inputTokens: 1200, outputTokens: 34, costUsd: 0.25 };
    const Workflow = defineHarness({
      agents: { coder: CodingAgent },
      runner: () => of({ kind: 'session_end', output: 'ok', usage }).pipe(delay(40_000)),
      run({ agents, task, emit }) {
        emit('harness:plan', { tasks: ['T1', 'T2', 'T3'] });
        const call$ = agents.coder.execute$('x');
        const again$ = defer(() => (emit('harness:status', { message: 'again', attempt: 2 }), call$));
        return concat(
          concat(
            call$,
            throwError(() => new Error('no')),
          ).pipe(
            task('T1'),
            catchError(() => EMPTY),
          ),
          concat(call$, again$).pipe(task('T2')),
        );
      },
    });
    expectObservable(Workflow.stream().pipe(summary(), toArray())).toBe('120s (a|)', {
      a: [
        expect.stringContaining('═'),
        '    task     time  attempts  tokens   cost',
        '  ✗ T1        40s         1   1,234  $0.25',
        '  ● T2     1m 20s         2   2,468  $0.50',
        '    total                     3,702  $0.75',
        '  Summary: 1/3 passed, 1 failed, 1 not run',
      ],
    });
  }));

it('gives tasks that share an id a row each, and a retried task one, aligned by width', () =>
  marbles(({ expectObservable }) => {
    const usage = { inputTokens: 1, outputTokens: 0, costUsd: 0.25 };
    const Workflow = defineHarness({
      agents: { coder: CodingAgent },
      runner: () => of({ kind: 'session_end', output: 'ok', usage }).pipe(delay(10_000)),
      run({ agents, task, phase }) {
        const call$ = agents.coder.execute$('x');
        const failing$ = concat(
          call$,
          throwError(() => new Error('no')),
        );
        return merge(
          call$.pipe(task('T1')),
          concat(call$, call$).pipe(phase('Inner'), task('T1')),
          failing$.pipe(
            task('漢字漢'),
            retry(2),
            catchError(() => EMPTY),
          ),
        );
      },
    });
    expectObservable(Workflow.stream().pipe(summary(), toArray())).toBe('30s (a|)', {
      a: [
        expect.stringContaining('═'),
        '    task    time  attempts  tokens   cost',
        '  ● T1       10s         1       1  $0.25',
        '  ● T1       20s         1       2  $0.50',
        '  ✗ 漢字漢   30s         3       3  $0.75',
        '    total                        6  $1.50',
        '  Summary: 2/3 passed, 1 failed',
      ],
    });
  }));

it('counts no rejection of a task inside another', () =>
  marbles(({ expectObservable }) => {
    const Workflow = defineHarness({
      agents: {},
      run: ({ task, phase }) =>
        concat(of({ passed: false }).pipe(task('inner'), phase('Try')), of('fine')).pipe(task('outer')),
    });
    expectObservable(Workflow.stream().pipe(summary(), toArray())).toBe('(a|)', {
      a: [expect.stringContaining('═'), '  Summary: 1/1 passed, 0 failed'],
    });
  }));
