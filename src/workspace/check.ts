import { concatMap, defer, last, map, type Observable, of, reduce } from 'rxjs';
import { awaited } from '../events/awaited';
import type { ValidationEvent } from '../events/HarnessEvent';
import { refuse } from '../events/refusals';
import type { Scope } from '../events/Scope';
import { scoped } from '../events/scoped';
import { callSettings } from '../runners/CallSettings';
import { checkTimeLimits } from '../runners/checks';
import { notRecorded } from '../runners/remember';
import type { Runner } from '../runners/Runner';
import { type CheckResult, runShell } from './runShell';

export interface CheckOptions {
  /** A check that takes longer is stopped, and does not pass. Default 30 minutes; 0 is no limit. */
  timeoutMs?: number;
}

type Checked = CheckResult & { patch?: string };

/** Runs a line of shell between two `validation` events, or gives its recorded result. */
export function check$(command: string, options: CheckOptions = {}): Observable<CheckResult> {
  return defer(() => {
    if (typeof command !== 'string') refuse('command', command, "a line of shell, as in check('npm test')");
    checkTimeLimits(options, 'a check');
    let callId: string;
    const publish = (scope: Scope, status: 'start' | 'complete', more?: object): void => {
      const draft = {
        type: 'validation',
        topic: `validation:${status}`,
        status,
        command,
        callId,
        cwd: scope.shownCwd,
      };
      scope.publish({ ...draft, ...more } as ValidationEvent);
    };
    return scoped<Checked>(
      undefined,
      { kind: 'check' },
      {
        start(scope) {
          callId = (scope.parent as Scope).pathTo('check');
          publish(scope, 'start');
        },
        work: (scope) =>
          recorded(scope, callId, command) ??
          scope.run.stopped$().pipe(concatMap(() => live(scope, command, options))),
        end(scope, outcome) {
          const cutShort = outcome.status === 'failed' && {
            passed: false,
            output: outcome.error.message,
            cancelled: true,
          };
          publish(scope, 'complete', outcome.status === 'complete' ? outcome.data : { ...cutShort });
        },
      },
    );
  }).pipe(
    last(),
    map(({ passed, output }) => ({ passed, output })),
  );
}

/** `check$`, awaited. */
export function check(command: string, options?: CheckOptions): Promise<CheckResult> {
  return awaited(check$(command, options));
}

function recorded(scope: Scope, callId: string, command: string): Observable<Checked> | undefined {
  const { memory } = callSettings(scope.run);
  const event = memory?.find(callId);
  if (event?.type !== 'validation' || event.command !== command) {
    if (memory?.isReplay || scope.worktree?.isFinished) throw notRecorded(callId);
    return undefined;
  }
  const { passed = false, output = '', patch } = event;
  return (memory?.redo(scope, event) ?? of(null)).pipe(
    map(() => ({ passed, output, ...(patch && { patch }) })),
  );
}

// A check can change files, as a formatter does. Run as a call that may edit, it has them captured.
function live(scope: Scope, command: string, { timeoutMs }: CheckOptions): Observable<Checked> {
  let result: CheckResult;
  const runner: Runner = () =>
    runShell(command, scope.cwd, { timeoutMs }).pipe(
      map((ran) => {
        result = ran;
        return { kind: 'session_end', output: '' };
      }),
    );
  const request = {
    callId: '',
    agent: 'check',
    prompt: command,
    cwd: scope.cwd,
    signal: scope.signal,
    access: 'edit',
  } as const;
  return (callSettings(scope.run).capture?.(runner) ?? runner)(request).pipe(
    reduce((patch, event) => (event.kind === 'changes' ? event.patch : patch), ''),
    concatMap(async (patch) => {
      const { passed } = result;
      const hint = passed ? undefined : await scope.worktree?.explain(`${command}\n${result.output}`);
      return { passed, output: hint ? `${result.output}\n${hint}` : result.output, ...(patch && { patch }) };
    }),
  );
}
