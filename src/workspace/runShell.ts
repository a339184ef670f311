import { concatMap, defer, EMPTY, type Observable, of } from 'rxjs';
import { HarnessError } from '../events/HarnessError';
import { currentConfinement, type Needs } from '../process/confinement';
import { runProcess } from '../process/runProcess';
import { Tail } from '../process/Tail';
import { awaited } from '../scope/body';
import { scoped } from '../scope/scoped';
import { findMissingProgram } from './findMissingProgram';

/** How many bytes of a command's output are kept, from its end. */
const MAX_OUTPUT = 16_000;
/** The exit code of a shell that could not find a program. */
const NOT_FOUND = 127;
const DEFAULT_TIMEOUT_MS = 30 * 60_000;
const MAY_BE_SANDBOX =
  /read-only|resource busy|is a directory|not permitted|\b(EROFS|EBUSY|EISDIR|EPERM|mkdir)\b/i;
const SANDBOX_HINT =
  'The command ran in the sandbox of Open Harness, which may be the cause: see its docs/sandbox.md.';

export interface CheckResult {
  passed: boolean;
  /** The end of stdout and stderr together, then how it ended if it did not pass. */
  output: string;
  /** A program that the command itself names, and that the shell could not find. */
  missingProgram?: string;
}

interface ShellOptions {
  timeoutMs?: number;
  env?: NodeJS.ProcessEnv;
  needs?: Needs;
}

/** Runs a line of shell. It passes by exiting with 0 in time. Nothing that it started outlives it. */
export function runShell(
  command: string,
  cwd: string,
  { timeoutMs = DEFAULT_TIMEOUT_MS, env: given = process.env, needs }: ShellOptions = {},
): Observable<CheckResult> {
  return defer(() => {
    const tail = new Tail(MAX_OUTPUT);
    const env = { ...given, PWD: cwd };
    const isConfined = currentConfinement() !== undefined;
    return runProcess({ file: '/bin/sh', args: ['-c', command], cwd, env, timeoutMs, needs }).pipe(
      concatMap((event) => {
        if (event.kind !== 'exit') return (tail.add(event.data), EMPTY);
        if (event.stopped === 'interrupted')
          throw new HarnessError('ABORTED', `\`${command}\` was interrupted.`);
        const passed = event.code === 0 && !event.stopped;
        const ending = event.stopped
          ? `It timed out after ${timeoutMs / 1000} s.`
          : `It ended with ${event.signal ?? `exit code ${event.code}`}.`;
        const hint = !passed && isConfined && MAY_BE_SANDBOX.test(tail.text) && SANDBOX_HINT;
        const lines = [tail.truncated && '[…]', tail.text.trimEnd(), hint, !passed && ending];
        const missingProgram =
          event.code === NOT_FOUND && !event.stopped && findMissingProgram(command, tail.text);
        return of({
          passed,
          output: lines.filter(Boolean).join('\n'),
          ...(missingProgram && { missingProgram }),
        });
      }),
    );
  });
}

/** `runShell` for a command that is not a step and has no events. It stops when the enclosing scope does. */
export function runUnrecorded(command: string, cwd: string, options?: ShellOptions): Promise<CheckResult> {
  return awaited(
    scoped(undefined, { kind: 'check', usesFiles: true }, { work: () => runShell(command, cwd, options) }),
  );
}
