// What the server can do for a recording that belongs to a journal.
import { basename, dirname, join } from 'node:path';
import { isListening } from '../channel/sendToRun';
import { runsPath } from '../process/paths';
import { Journal } from '../recording/Journal';
import { tryRead } from '../process/tryRead';

/** Whether the run that writes this recording takes commands now. */
export function takesCommands(recording: string): boolean {
  return isOfJournal(recording) && isListening(dirname(recording));
}

/** The project's journal with this id, or else its latest, provided that it started after the run of this recording. */
export function findLaterJournal(recording: string, id?: string): Journal | undefined {
  const folder = dirname(recording);
  const [runs, project] = [dirname(folder), join(folder, '..', '..', '..')];
  if (!isOfJournal(recording) || runs !== runsPath(project)) return undefined;
  const journal = tryRead(() => Journal.find(project, id));
  // `Journal.find` takes a path too, which must not lead out of the project's runs.
  return journal && dirname(journal.folder) === runs && journal.id > basename(folder) ? journal : undefined;
}

function isOfJournal(recording: string): boolean {
  return basename(recording) === 'events.jsonl';
}
