import {
  copyFileSync,
  existsSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  rmSync,
  symlinkSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { lastValueFrom } from 'rxjs';
import { HarnessError, toError } from '../events/HarnessError';
import { isOwnOutput } from '../git/Disk';
import { formatPaths, fromLatin1, splitRecords, toLatin1 } from '../git/gitPaths';
import type { OpenFolder } from '../git/openSnapshots';
import { requireScope } from '../scope/findScope';
import { status } from '../scope/publish';
import type { Scope } from '../scope/Scope';
import { recordingFiles } from '../steps/Recording';
import { Project } from './Project';
import { type CheckResult, runUnrecorded } from './runShell';

const MAX_KEPT_BYTES = 2 ** 20;
/** With `matching`, git names a folder only if a rule ignores it whole. */
const STATUS = [
  'status',
  '--porcelain',
  '-z',
  '--no-renames',
  '-uall',
  '--ignored=matching',
  '--ignore-submodules',
];

/**
 * Runs a worktree's setup in the user's own folder, unrecorded. It was written for a fresh checkout, and may hold
 * `cp .env.example .env`, so the small ignored files that it changes or deletes are put back.
 */
export function setUpProject(setup: string, timeoutMs?: number): Promise<CheckResult> {
  const scope = requireScope();
  const finished = runAndRestore(scope, setup, timeoutMs);
  // A run that is stopping must still put the files back.
  scope.hold(finished.catch(() => undefined));
  return finished;
}

async function runAndRestore(scope: Scope, setup: string, timeoutMs?: number): Promise<CheckResult> {
  const project = await Project.current().openForSnapshots();
  const { top, gitDir } = project.repository;
  const files = await listFilesToKeep(project, recordingFiles(scope.run));
  // In `.git`, the copies outlast both `git clean` and a run that is killed.
  const kept = mkdtempSync(join(gitDir, 'harness-before-setup-'));
  for (const file of files) copy(file, join(kept, file));
  try {
    return await runUnrecorded(setup, scope.cwd, { timeoutMs });
  } finally {
    await lastValueFrom(scope.run.stoppedProgramsGone$());
    const names = restore(files, kept).map((file) => toLatin1(file.replace(`${top}/`, '')));
    if (names.length > 0)
      status(`The setup changed ignored files of yours, which were put back: ${formatPaths(names)}`, {
        importance: 'critical',
      });
  }
}

/** Absolute paths. A link comes with the file that it leads to, which a write through it would change. */
async function listFilesToKeep({ repository, snapshots }: OpenFolder, ownFiles: string[]): Promise<string[]> {
  const listing = splitRecords(await repository.git(STATUS, { env: { GIT_OPTIONAL_LOCKS: '0' } }));
  const ignored = listing.flatMap((record) => (record.startsWith('!!') ? record.slice(3) : []));
  const files = [...ignored, ...snapshots.ignored.exposed]
    .filter((path) => !path.endsWith('/') && !/(^|\/)\.harness\/runs\//.test(path))
    .map((path) => join(repository.top, fromLatin1(path)))
    .flatMap((file) => (existsSync(file) ? [file, realpathSync(file)] : []));
  // The run itself writes to its recordings and its log meanwhile.
  return [...new Set(files)].filter(
    (file) => !ownFiles.includes(file) && !isOwnOutput(file) && describe(file),
  );
}

/** Puts back the files that differ from their copies, and returns them. Removes the copies only if all went well. */
function restore(files: readonly string[], kept: string): string[] {
  const changed = files.filter((file) => describe(file) !== describe(join(kept, file)));
  try {
    for (const file of changed) copy(join(kept, file), file);
  } catch (cause) {
    const message = `The setup changed ignored files of yours, which cannot be put back: ${toError(cause).message}. Copy them back from ${kept}.`;
    throw new HarnessError('SETUP_FAILED', message, { cause });
  }
  rmSync(kept, { recursive: true, force: true });
  return changed;
}

/** A link's target, or a small file's mode and content. Undefined for anything else, and for what cannot be read. */
function describe(file: string): string | undefined {
  try {
    const stats = lstatSync(file);
    if (stats.isSymbolicLink()) return `link ${readlinkSync(file)}`;
    return stats.isFile() && stats.size <= MAX_KEPT_BYTES
      ? `${stats.mode} ${readFileSync(file, 'latin1')}`
      : undefined;
  } catch {
    return undefined;
  }
}

function copy(from: string, to: string): void {
  mkdirSync(dirname(to), { recursive: true });
  // The setup may have left a link there, which must not be written through.
  rmSync(to, { recursive: true, force: true });
  if (lstatSync(from).isSymbolicLink()) symlinkSync(readlinkSync(from), to);
  else copyFileSync(from, to);
}
