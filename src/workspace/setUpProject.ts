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
import { basename, dirname, join, relative, resolve } from 'node:path';
import { lastValueFrom } from 'rxjs';
import { HarnessError, toError } from '../events/HarnessError';
import { isOwnOutput } from '../git/Disk';
import { formatPaths, fromLatin1, splitRecords, toLatin1 } from '../git/gitPaths';
import type { OpenFolder } from '../git/openSnapshots';
import { isWithin, pathWithin } from '../process/paths';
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

interface SetupOptions {
  timeoutMs?: number;
  /** Ignored files and folders that are the user's own, from the run's directory. */
  copy?: readonly string[];
}

/**
 * Runs a worktree's setup in the user's own folder, unrecorded. It was written for a fresh checkout, and may hold
 * `cp .env.example .env`. So it changes no `.env` file, and none that `copy` names. Any other small ignored file may
 * be what it is to install, and only its old version is kept.
 */
export function setUpProject(setup: string, options: SetupOptions = {}): Promise<CheckResult> {
  const scope = requireScope();
  const finished = runAndRestore(scope, setup, options);
  // A run that is stopping must still put the files back.
  scope.hold(finished.catch(() => undefined));
  return finished;
}

async function runAndRestore(scope: Scope, setup: string, options: SetupOptions): Promise<CheckResult> {
  const project = await Project.current().openForSnapshots();
  const { top, gitDir } = project.repository;
  const files = await listFilesToKeep(project, recordingFiles(scope.run));
  const named = (options.copy ?? []).map((path) => resolve(top, project.folder, path));
  const isUsers = (file: string): boolean =>
    /^\.env\b|\.env$/i.test(basename(file)) || named.some((path) => isWithin(path, file));
  const users = new Set(files.filter(isUsers).flatMap((file) => [file, realpathSync(file)]));
  const report = (some: string[], outcome: string): void => {
    const names = formatPaths(some.map((file) => toLatin1(relative(top, file))));
    if (some.length > 0)
      status(`The setup changed ignored files of yours: ${names}. ${outcome}`, { importance: 'critical' });
  };

  // In `.git`, the copies outlast both `git clean` and a run that is killed.
  const kept = mkdtempSync(join(gitDir, 'harness-before-setup-'));
  const copyOf = (file: string): string => join(kept, pathWithin(top, file) ?? file);
  for (const file of files) copy(file, copyOf(file));
  try {
    return await runUnrecorded(setup, scope.cwd, { timeoutMs: options.timeoutMs });
  } finally {
    await lastValueFrom(scope.run.stoppedProgramsGone$());
    const changed = files.filter((file) => describe(file) !== describe(copyOf(file)));
    const [restored, replaced] = [
      changed.filter((file) => users.has(file)),
      changed.filter((file) => !users.has(file)),
    ];
    restore(restored, copyOf, kept);
    const needless =
      replaced.length === 0 ? [kept] : files.filter((file) => !replaced.includes(file)).map(copyOf);
    for (const path of needless) rmSync(path, { recursive: true, force: true });
    report(restored, 'They were put back.');
    report(replaced, `Their old versions are in ${relative(scope.run.cwd, kept)}`);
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

function restore(files: readonly string[], copyOf: (file: string) => string, kept: string): void {
  try {
    for (const file of files) copy(copyOf(file), file);
  } catch (cause) {
    const message = `The setup changed ignored files of yours, which cannot be put back: ${toError(cause).message}. Copy them back from ${kept}.`;
    throw new HarnessError('SETUP_FAILED', message, { cause });
  }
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
