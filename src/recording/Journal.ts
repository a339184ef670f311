import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { HarnessError, toError } from '../events/HarnessError';
import type { HarnessEvent } from '../events/HarnessEvent';
import { guardJournalWrite } from '../process/FolderLock';
import { runsFolder, runsPath } from '../process/paths';
import { HEADER } from './format';
import { readWithEarlier } from './loadForResume';
import { readEvents } from './readEvents';

const FORMAT = 'openharness-run';
const VERSION = 1;

/** What was typed to start a run. */
export interface Invocation<Flags = object> {
  command: string;
  argument: string;
  flags: Flags;
}

/** What the command line keeps of a run, in `.harness/runs/<id>`: its invocation and its recording. */
export class Journal {
  readonly id: string;
  readonly recording: string;
  private readonly invocationPath: string;

  private constructor(
    private readonly cwd: string,
    readonly folder: string,
  ) {
    this.id = basename(folder);
    this.recording = join(folder, 'events.jsonl');
    this.invocationPath = join(folder, 'run.json');
  }

  /** Ids are the time in UTC, and so sort in the order of starting. */
  static create(cwd: string): Journal {
    const id = new Date().toISOString().replace(/[-:Z]/g, '').replace(/[T.]/g, '-');
    return new Journal(
      cwd,
      guardJournalWrite(cwd, () => runsFolder(cwd, id)),
    );
  }

  /** The journal that `run` names by its id or its path, or else the latest that `isWanted`, or else the latest. */
  static find(cwd: string, run?: string, isWanted: (journal: Journal) => boolean = () => true): Journal {
    const runs = runsPath(cwd);
    const ids = listJournalIds(runs);
    const path = resolve(cwd, run ?? '');
    const latest = (): string | undefined =>
      ids.findLast((id) => isWanted(new Journal(cwd, join(runs, id)))) ?? ids.at(-1);
    const wanted = run === undefined ? [latest() ?? []].flat() : [run, path, dirname(path)];
    const folder = wanted.map((one) => resolve(runs, one)).find(isJournal);
    if (folder) return new Journal(cwd, folder);
    throw new HarnessError(
      'RECORDING_MISSING',
      ids.length === 0
        ? `No run has a journal in ${cwd}. Go to the folder of the run, or start one with \`harness run\`.`
        : `There is no run "${run}". The latest are: ${ids.slice(-5).join(', ')}.`,
    );
  }

  save(invocation: Invocation): void {
    guardJournalWrite(this.cwd, () => {
      mkdirSync(this.folder, { recursive: true });
      const stored = { format: FORMAT, version: VERSION, ...invocation };
      writeFileSync(`${this.invocationPath}.new`, `${JSON.stringify(stored, null, 2)}\n`);
      renameSync(`${this.invocationPath}.new`, this.invocationPath);
    });
  }

  load(): Invocation {
    const damaged = (how: string): HarnessError =>
      new HarnessError(
        'RECORDING_DAMAGED',
        `Cannot read ${this.invocationPath}: ${how}. Restore it, or start a new run.`,
      );
    let stored: Record<string, unknown>;
    try {
      stored = Object(JSON.parse(readFileSync(this.invocationPath, 'utf8').trim())) as typeof stored;
    } catch (error) {
      throw damaged(toError(error).message);
    }
    const { format, version, command, argument, flags } = stored;
    if (format === FORMAT && version !== VERSION) {
      throw new HarnessError(
        'RECORDING_VERSION',
        `The run ${this.id} has format version ${String(version)}, and this release reads version ${VERSION}. Upgrade @openharness/sdk.`,
      );
    }
    if (format !== FORMAT || typeof command !== 'string' || typeof argument !== 'string' || !flags) {
      throw damaged('it does not describe a run');
    }
    return { command, argument, flags };
  }

  /** The id of a later run that was started with the same command and argument, and did some work. */
  successor(): string | undefined {
    const { command, argument } = this.load();
    const isSame = (other: Invocation): boolean =>
      other.command === command && resolve(other.argument) === resolve(argument);
    const runs = dirname(this.folder);
    return listJournalIds(runs)
      .filter((id) => id > this.id)
      .map((id) => new Journal(this.cwd, join(runs, id)))
      .findLast((later) => isSame(later.load()) && later.hasWorked())?.id;
  }

  exists(): boolean {
    return isJournal(this.folder);
  }

  /** Whether the run did all its work. One that left tasks waiting for a person did not. */
  isComplete(): boolean {
    const isWaiting = (result: unknown): boolean => 'waiting' in Object(result);
    return hasEvent(
      this.recording,
      (event) => event.topic === 'harness:complete' && !isWaiting(event.result),
    );
  }

  /** Whether one of the run's calls has succeeded. */
  hasWorked(): boolean {
    return (
      hasEvent(this.recording, (event) => event.topic === 'agent:session_end' && !event.error) ||
      readWithEarlier(this.recording, { mayBeBlank: true }).hasSuccessfulCall
    );
  }

  discard(): void {
    rmSync(this.folder, { recursive: true, force: true });
  }
}

function hasEvent(recording: string, matches: (event: HarnessEvent) => boolean): boolean {
  if ((statSync(recording, { throwIfNoEntry: false })?.size ?? 0) < HEADER.length) return false;
  for (const event of readEvents(recording)) if (matches(event)) return true;
  return false;
}

function isJournal(folder: string): boolean {
  return existsSync(join(folder, 'run.json'));
}

function listJournalIds(runs: string): string[] {
  return (existsSync(runs) ? readdirSync(runs) : []).filter((id) => isJournal(join(runs, id))).sort();
}
