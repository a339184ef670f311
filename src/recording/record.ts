import { finalize, tap } from 'rxjs';
import type { Run } from '../events/Scope';
import { RecordingFile } from './RecordingFile';

/** Writes ahead: an event is in the file before the workflow goes on, and a failed write ends the run. */
export function record(run: Run, path: string): void {
  const file = new RecordingFile(path);
  run.bus.events$
    .pipe(
      tap((event) => file.write(event)),
      finalize(() => file.close()),
    )
    .subscribe({ error: (error: Error) => run.root.cancel?.(error) });
}
