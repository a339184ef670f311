import { statSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { HarnessError } from '../events/HarnessError';
import { Journal } from '../recording/Journal';
import { runIdIn } from './runIdIn';

/** The recording that a file's path or a run's id names, or else that of the latest run. */
export function recordingOf(cwd: string, given?: string): string {
  const path = resolve(cwd, given ?? '');
  const stats = statOf(path);
  if (given === undefined || stats === 'folder' || basename(path) === 'run.json')
    return readable(Journal.find(cwd, given).recording);
  if (stats === 'file') return readable(path);
  try {
    return readable(Journal.find(cwd, given).recording);
  } catch (error) {
    if (!/\/|\.jsonl$/i.test(given)) throw error;
    throw new HarnessError(
      'RECORDING_MISSING',
      `There is no recording at ${path}. Check the path, or leave it out to see the latest run.`,
    );
  }
}

function statOf(path: string): 'file' | 'folder' | undefined {
  try {
    const stats = statSync(path);
    return stats.isFile() ? 'file' : stats.isDirectory() ? 'folder' : undefined;
  } catch {
    return undefined;
  }
}

function readable(path: string): string {
  runIdIn(path);
  return path;
}
