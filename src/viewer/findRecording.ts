import { statSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { HarnessError } from '../events/HarnessError';
import { Journal } from '../recording/Journal';
import { tryRead } from '../process/tryRead';
import { readRunId } from './RecordingTail';

/** Resolves a path or a run's id to a recording. By default, finds the latest run's recording. */
export function findRecording(cwd: string, given?: string): string {
  const path = resolve(cwd, given ?? '');
  const stats = tryRead(() => statSync(path));
  const isJournal = given === undefined || stats?.isDirectory() || basename(path) === 'run.json';
  if (!isJournal && stats?.isFile()) return validateRecording(path);
  try {
    return validateRecording(Journal.find(cwd, given).recording);
  } catch (error) {
    if (isJournal || !/\/|\.jsonl$/i.test(given)) throw error;
    throw new HarnessError(
      'RECORDING_MISSING',
      `There is no recording at ${path}. Check the path, or leave it out to see the latest run.`,
    );
  }
}

function validateRecording(path: string): string {
  readRunId(path);
  return path;
}
