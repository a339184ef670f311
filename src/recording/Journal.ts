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
import type { HarnessEvent, Question } from '../events/HarnessEvent';
import { guardJournalWrite } from '../process/FolderLock';
import { runsFolder, runsPath } from '../process/paths';
import { outcomeOf } from '../sinks/overview/outcome';
import { earlierPath } from '../steps/Recording';
import { readEarlierRuns } from './earlierRuns';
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
  /** This process has made or saved it, and so may put it back if it is deleted. */
  private isOwn = false;

  private constructor(
    /** The folder that the run worked in. */
    readonly cwd: string,
    readonly folder: string,
  ) {
    this.id = basename(folder);
    this.recording = join(folder, 'events.jsonl');
    this.invocationPath = join(folder, 'run.json');
  }

  /** Ids are the time in UTC, and so sort in the order of starting. */
  static create(cwd: string): Journal {
    const id = new Date().toISOString().replace(/[-:Z]/g, '').replace(/[T.]/g, '-');
    const folder = guardJournalWrite(cwd, () => runsFolder(cwd, id));
    const journal = new Journal(cwd, folder);
    journal.isOwn = true;
    return journal;
  }

  /** Oldest first. */
  static list(cwd: string): Journal[] {
    const runs = runsPath(cwd);
    return listJournalIds(runs).map((id) => new Journal(cwd, join(runs, id)));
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
    // `harness clean` can remove a journal while a resume waits for the folder's lock.
    if (!this.isOwn && !this.exists())
      throw new HarnessError(
        'RECORDING_MISSING',
        `The journal of the run ${this.id} has just been removed. Start a new run.`,
      );
    this.isOwn = true;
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
    const runs = dirname(this.folder);
    return listJournalIds(runs)
      .filter((id) => id > this.id)
      .map((id) => new Journal(this.cwd, join(runs, id)))
      .findLast((later) => later.supersedes(this))?.id;
  }

  /** Whether this run repeats the command of an earlier one, and did some work. */
  supersedes(earlier: Journal): boolean {
    return this.hasSameCommand(earlier) && this.hasWorked();
  }

  /** Whether both runs were started with the same command and argument. */
  hasSameCommand(other: Journal): boolean {
    const [mine, theirs] = [this.load(), other.load()];
    return mine.command === theirs.command && resolve(mine.argument) === resolve(theirs.argument);
  }

  /** Whether the run is of a question to `harness ask`, and so changes nothing. */
  isQuestion(): boolean {
    return (this.load().flags as { intent?: unknown }).intent === 'read';
  }

  /** The events of the run's latest part. There are none if it failed at its start. */
  *events(): Generator<HarnessEvent> {
    if ((statSync(this.recording, { throwIfNoEntry: false })?.size ?? 0) >= HEADER.length)
      yield* readEvents(this.recording);
  }

  /** The steps of earlier parts that the latest part may not have repeated. */
  earlierEvents(): HarnessEvent[] {
    const path = earlierPath(this.recording);
    return (existsSync(path) && readEarlierRuns(path)?.steps.flatMap(({ events }) => events)) || [];
  }

  exists(): boolean {
    return isJournal(this.folder);
  }

  /** Whether the run did all its work. One that left tasks waiting for a person did not. */
  isComplete(): boolean {
    return this.hasEvent((event) => event.topic === 'harness:complete' && outcomeOf(event) === 'complete');
  }

  /** Whether one of the run's calls has succeeded. */
  hasWorked(): boolean {
    return (
      this.hasEvent((event) => event.topic === 'agent:session_end' && !event.error) ||
      readWithEarlier(this.recording, { mayBeBlank: true }).hasSuccessfulCall
    );
  }

  /** The questions that a resume would ask again. */
  listOpenQuestions(): Question[] {
    const questions = readWithEarlier(this.recording, { mayBeBlank: true }).questions.usableIn('resume');
    return [...questions.values()].flatMap(({ start, end }) => (end ? [] : start));
  }

  discard(): void {
    rmSync(this.folder, { recursive: true, force: true });
  }

  private hasEvent(matches: (event: HarnessEvent) => boolean): boolean {
    for (const event of this.events()) if (matches(event)) return true;
    return false;
  }
}

function isJournal(folder: string): boolean {
  return existsSync(join(folder, 'run.json'));
}

function listJournalIds(runs: string): string[] {
  return (existsSync(runs) ? readdirSync(runs) : []).filter((id) => isJournal(join(runs, id))).sort();
}
