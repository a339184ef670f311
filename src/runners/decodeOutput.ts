import { concat, concatMap, defer, type Observable, type Observer, type OperatorFunction } from 'rxjs';
import type { RunnerEvent, SessionEnd } from '../events/RunnerEvent';
import type { ProcessExit, ProcessOutput } from '../process/runProcess';
import type { AgentOutput } from './decoders/AgentOutput';
import type { Progress } from './decoders/Decoder';

/** Turns what an agent program prints into events, and reports its progress. `conclude` follows its last words. */
export function decodeOutput(
  output: AgentOutput,
  progress$: Observer<Progress>,
  conclude: (exit: ProcessExit) => Observable<SessionEnd>,
): OperatorFunction<ProcessOutput | ProcessExit, RunnerEvent> {
  return concatMap((event) => {
    if (event.kind === 'exit') {
      const end$ = defer(() => conclude(event));
      return concat(output.flush(), end$);
    }
    if (event.kind === 'stderr') {
      output.writeStderr(event.data);
      return [];
    }
    const events = output.write(event.data);
    progress$.next(output.progress);
    return events;
  });
}
