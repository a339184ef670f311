import { finalize, tap } from 'rxjs';
import type { Run } from '../events/Scope';
import { markAlive } from './liveness';
import { dropEarlier } from './readEarlier';
import { RecordingFile } from './RecordingFile';

/** Writes ahead: an event is in the file before the workflow goes on, and a failed write ends the run. */
export function record(run: Run, paths: readonly string[], isResumed: boolean): void {
  run.bus.events$.subscribe({ complete: markAlive(run.id, paths) });
  for (const path of paths) recordTo(run, path, isResumed);
}

function recordTo(run: Run, path: string, isResumed: boolean): void {
  const file = new RecordingFile(path);
  if (!isResumed) dropEarlier(path);
  run.bus.events$
    .pipe(
      tap((event) => file.write(event)),
      tap((event) => event.topic === 'harness:complete' && dropEarlier(path)),
      finalize(() => file.close()),
    )
    .subscribe({ error: (error: Error) => run.root.cancel?.(error) });
}
