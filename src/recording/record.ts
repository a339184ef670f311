import type { Run } from '../events/Scope';
import { markAlive } from './liveness';
import { dropEarlier } from './readEarlier';
import { RecordingFile } from './RecordingFile';

/** Writes ahead: an event is in the file before anyone acts on it, and a failed write ends the run. */
export function record(run: Run, paths: readonly string[], isResumed: boolean): void {
  run.bus.events$.subscribe({ complete: markAlive(run.id, paths) });
  for (const path of paths) recordTo(run, path, isResumed);
}

function recordTo(run: Run, path: string, isResumed: boolean): void {
  const file = new RecordingFile(path);
  if (!isResumed) dropEarlier(path);
  const recorders = (run.bus.recorders ??= new Set());
  recorders.add(function write(event): void {
    try {
      file.write(event);
      if (event.topic === 'harness:complete') dropEarlier(path);
    } catch (error) {
      recorders.delete(write);
      run.root.cancel?.(error as Error);
    }
  });
  run.bus.events$.subscribe({ complete: () => file.close() });
}
