import { finalize, tap } from 'rxjs';
import type { Run } from '../events/Scope';
import { dropEarlier } from './readEarlier';
import { RecordingFile } from './RecordingFile';

/** Writes ahead: an event is in the file before the workflow goes on, and a failed write ends the run. */
export function record(run: Run, path: string, isResumed: boolean): void {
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
