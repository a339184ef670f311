import { resolve } from 'node:path';
import { defer, Observable } from 'rxjs';
import { perRun } from '../events/perRun';
import type { RunnerEvent } from '../events/RunnerEvent';
import type { Run, Scope } from '../events/Scope';
import { scopeOf } from '../events/scopeOf';
import { status } from '../events/status';
import { type AgentRequest, mayEdit, type Runner } from '../runners/Runner';
import { ChangeChain, type Link } from './ChangeChain';
import { pathWithin } from './pathWithin';

export interface CaptureOptions {
  /** Absolute paths of files and folders that no patch may hold. */
  exclude?: readonly string[];
}

/**
 * Makes each call that may edit report what it did: a `changes` event, just before its end or its error.
 * Paths are relative to the run's directory, or to the call's where that lies outside it.
 */
export function captureChanges(runner: Runner, options?: CaptureOptions): Runner {
  return changeCapture(options)(runner);
}

/** `captureChanges` for several runners, whose calls then share one chain of snapshots. */
export function changeCapture({ exclude = [] }: CaptureOptions = {}): (runner: Runner) => Runner {
  const chains = perRun((run) => chainsOf(run ?? scopeOf().run, exclude));
  return (runner) => capturing(runner, chains);
}

function capturing(runner: Runner, chains: () => (dir: string) => ChangeChain): Runner {
  const wrapped = (request: AgentRequest): Observable<RunnerEvent> => {
    if (!mayEdit(request)) return runner(request);
    return defer(() => {
      const scope = scopeOf();
      const runDir = resolve(scope.run.cwd);
      const callDir = resolve(runDir, request.cwd);
      const chain = chains()(pathWithin(runDir, callDir) === undefined ? callDir : runDir);
      return captured(
        defer(() => runner(request)),
        chain,
        scope,
      );
    });
  };
  return Object.assign(wrapped, { narratorModel: runner.narratorModel });
}

/** A run's chain for each directory. They close with the run. */
function chainsOf(run: Run, exclude: readonly string[]): (dir: string) => ChangeChain {
  const chains = new Map<string, ChangeChain>();
  const said = new Set<string>();
  const sayOnce = (message: string): void => {
    if (!said.has(message)) run.root.enter(() => status(message));
    said.add(message);
  };
  run.bus.events$.subscribe({ complete: () => chains.forEach((chain) => run.root.hold(chain.close())) });

  return (dir) => {
    const chain = chains.get(dir) ?? new ChangeChain(dir, exclude, sayOnce);
    chains.set(dir, chain);
    return chain;
  };
}

function captured(call$: Observable<RunnerEvent>, chain: ChangeChain, scope: Scope): Observable<RunnerEvent> {
  return new Observable((subscriber) => {
    const watch = (link: Link): void => {
      let ending: (() => void)[] | undefined;
      let delivered = false;
      // The call's last notifications wait here for its patch.
      const afterPatch = (notify: () => void): void => {
        if (delivered) return notify();
        if (ending) return void ending.push(notify);
        ending = [notify];
        chain.finish(link, (patches) => {
          delivered = true;
          for (const patch of patches) subscriber.next({ kind: 'changes', patch });
          ending?.forEach((waiting) => waiting());
        });
      };

      subscriber.add(() => chain.leave(link));
      subscriber.add(
        call$.subscribe({
          next(event) {
            if (event.kind === 'changes') link.reported.push(event.patch);
            else if (event.kind === 'session_end') afterPatch(() => subscriber.next(event));
            else subscriber.next(event);
          },
          error: (error: unknown) => afterPatch(() => subscriber.error(error)),
          complete: () => afterPatch(() => subscriber.complete()),
        }),
      );
    };

    chain.join(
      () => subscriber.closed,
      (link) => scope.enter(() => (link ? watch(link) : void call$.subscribe(subscriber))),
    );
  });
}
