import { markAlive } from '../process/liveness';
import type { Run } from '../scope/Run';
import { changeCaptureKey } from '../steps/files';
import { captureChanges } from '../workspace/captureChanges';
import { dropEarlier } from './loadForResume';
import { RecordingFile } from './RecordingFile';

/** Records a run. An event is in the file before anyone acts on it, and a failed write ends the run. */
export function record(run: Run, paths: readonly string[], isResumed: boolean): void {
  run.set(changeCaptureKey, captureChanges);
  run.onClose(markAlive(run.id, paths));
  for (const path of paths) recordTo(run, path, isResumed);
}

function recordTo(run: Run, path: string, isResumed: boolean): void {
  const file = new RecordingFile(path);
  if (!isResumed) dropEarlier(path);
  let hasFailed = false;
  run.bus.addRecorder((event) => {
    if (hasFailed) return;
    try {
      file.write(event);
      if (event.topic === 'harness:complete') dropEarlier(path);
    } catch (error) {
      hasFailed = true;
      run.root.cancel(error as Error);
    }
  });
  run.onClose(() => file.close());
}
