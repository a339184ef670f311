import { markAlive } from '../process/liveness';
import type { Run } from '../scope/Run';
import { changeCaptureKey } from '../steps/files';
import { captureChanges } from '../workspace/captureChanges';
import { dropEarlier, EarlierFile } from './EarlierFile';
import type { RecordedCalls } from './RecordedCalls';
import { RecordingFile } from './RecordingFile';

/**
 * Records a run. An event is in the file before anyone acts on it, and a failed write ends the run. What it has
 * `resumed` is kept beside the first file.
 */
export function record(run: Run, paths: readonly string[], resumed?: RecordedCalls): void {
  run.set(changeCaptureKey, captureChanges);
  run.onClose(markAlive(run.id, paths));
  for (const path of paths) {
    const hasEarlier = path === paths[0] && resumed && resumed.runIds.length > 0;
    recordTo(run, path, hasEarlier ? new EarlierFile(path, resumed.toEarlierRuns()) : undefined);
    if (!resumed) dropEarlier(path);
  }
}

function recordTo(run: Run, path: string, earlier?: EarlierFile): void {
  const file = new RecordingFile(path);
  let hasFailed = false;
  run.bus.addRecorder((event) => {
    if (hasFailed) return;
    try {
      file.write(event);
      if (event.topic === 'harness:complete') dropEarlier(path);
      else earlier?.observe(event, file);
    } catch (error) {
      hasFailed = true;
      run.root.cancel(error as Error);
    }
  });
  run.onClose(() => file.close());
}
