import { closeSync, constants, openSync, readSync } from 'node:fs';
import { createInterface } from 'node:readline';
import {
  defer,
  distinctUntilChanged,
  EMPTY,
  filter,
  finalize,
  fromEvent,
  ignoreElements,
  map,
  merge,
  type Observable,
  startWith,
  switchMap,
  takeUntil,
  tap,
  timer,
} from 'rxjs';
import type { Command, HarnessEvent, QuestionEvent } from '../events/HarnessEvent';
import { ofType } from '../operators/ofType';
import { tryRead } from '../process/tryRead';
import { withOverview } from '../sinks/overview/withOverview';
import { excerpt } from '../sinks/printable';

/** Lets the console print first, and a control or an answer that was sent ahead come first. */
const PROMPT_DELAY_MS = 100;

/** Whether a person can see a question and type the answer. A run whose output is redirected may be in the background. */
export function hasTerminal(): boolean {
  return [process.stdin, process.stdout, process.stderr].every(({ isTTY }) => isTTY);
}

/** A control that asks the oldest open question at the terminal, until it has an answer from here or from elsewhere. */
export function askInPlace(events$: Observable<HarnessEvent>): Observable<Command> {
  return events$.pipe(
    withOverview(),
    map(({ run }) => run.questions[0]),
    distinctUntilChanged(),
    switchMap((question) => (question ? readAnswers(question, events$) : EMPTY)),
  );
}

function readAnswers(
  { key, text, metadata: { taskId } }: QuestionEvent,
  events$: Observable<HarnessEvent>,
): Observable<Command> {
  return defer(() => {
    dropTypedAhead();
    // The terminal edits the line itself, so Ctrl-C stays a signal.
    const lines = createInterface({ input: process.stdin, terminal: false });
    const line$ = fromEvent(lines, 'line').pipe(map((line) => String(line).trim()));
    const refused$ = events$.pipe(
      ofType('harness:status'),
      filter(({ refused }) => refused?.kind === 'answer'),
    );
    const prompts$ = merge(refused$, line$.pipe(filter((line) => line === ''))).pipe(
      startWith(undefined),
      switchMap(() => timer(PROMPT_DELAY_MS)),
      tap(() =>
        process.stderr.write(`${excerpt(taskId === undefined ? text : `[${taskId}] ${text}`, 2000)} > `),
      ),
      ignoreElements(),
    );
    const answers$ = line$.pipe(
      filter(Boolean),
      map((value): Command => ({ kind: 'answer', id: key, value, typed: true })),
    );
    return merge(prompts$, answers$).pipe(
      takeUntil(fromEvent(lines, 'close')),
      finalize(() => lines.close()),
    );
  });
}

/** A line that was typed hours ago, perhaps for the shell, must not approve anything. */
function dropTypedAhead(): void {
  const terminal = tryRead(() => openSync('/dev/tty', constants.O_RDONLY | constants.O_NONBLOCK));
  if (terminal === undefined) return;
  while (tryRead(() => readSync(terminal, Buffer.alloc(4096))));
  closeSync(terminal);
}
