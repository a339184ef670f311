import {
  closeSync,
  existsSync,
  fsyncSync,
  mkdirSync,
  openSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { dirname } from 'node:path';
import type { HarnessEvent } from '../events/HarnessEvent';
import { earlierDraftPath, earlierPath } from '../steps/Recording';
import { type EarlierRuns, serializeHeader, serializeStep } from './earlierRuns';
import { explainingWriteFailure, type RecordingFile } from './RecordingFile';
import { ReplacedSteps, stepKey } from './ReplacedSteps';

/** The file is written again each time that the run has replaced this share of it, and so at most four times. */
const SHARE_TO_REWRITE = 1 / 4;
const WRITE_LENGTH = 2 ** 20;

/**
 * Keeps the steps of earlier runs in `<file>.earlier`, since a resumed run starts its recording afresh and can die before
 * it has repeated them. A step leaves the file once the recording holds its replacement.
 */
export class EarlierFile {
  private readonly header: string;
  /** As text, since the workflow may change the values that it is given. */
  private readonly steps: Map<string, string[]>;
  private readonly replaced: ReplacedSteps;
  private readonly firstLength: number;
  /** Of the steps that are replaced, and still in the file. */
  private staleLength = 0;

  /** Writes the file. Only then may the recording at `recordingPath` be emptied. */
  constructor(
    private readonly recordingPath: string,
    runs: EarlierRuns,
  ) {
    // By the time of a rewrite, the recording's first event holds `parts`.
    this.header = serializeHeader({ ...runs, parts: undefined });
    this.steps = new Map(runs.steps.map((step) => [stepKey(step.events[0]), serializeStep(step)]));
    this.replaced = new ReplacedSteps(runs.steps);
    this.firstLength = explainingWriteFailure(earlierPath(recordingPath), () =>
      this.write(serializeHeader(runs)),
    );
  }

  /** Takes an event that has been written to `recording`. */
  observe(event: HarnessEvent, recording: RecordingFile): void {
    for (const key of this.replaced.observe(event)) {
      for (const line of this.steps.get(key) ?? []) this.staleLength += line.length;
      this.steps.delete(key);
    }
    const isLast = event.type === 'error' && event.topic === 'harness:error';
    if (this.staleLength <= (isLast ? 0 : this.firstLength * SHARE_TO_REWRITE)) return;
    this.staleLength = 0;
    try {
      // Otherwise a power cut could take both copies of a step.
      recording.flush();
      this.write(this.header);
    } catch {
      // The file is as it was, which only wastes space.
    }
  }

  /** Replaces the file whole or not at all, and returns its length. */
  private write(header: string): number {
    const draft = earlierDraftPath(this.recordingPath);
    mkdirSync(dirname(draft), { recursive: true });
    rmSync(draft, { force: true });
    const fd = openSync(draft, 'wx');
    try {
      let length = 0;
      for (const chunk of this.chunks(header)) {
        writeFileSync(fd, chunk);
        length += chunk.length;
      }
      fsyncSync(fd);
      renameSync(draft, earlierPath(this.recordingPath));
      return length;
    } finally {
      closeSync(fd);
      rmSync(draft, { force: true });
    }
  }

  private *chunks(header: string): Generator<string> {
    let chunk = header;
    for (const lines of this.steps.values()) {
      for (const line of lines) {
        if ((chunk += line).length < WRITE_LENGTH) continue;
        yield chunk;
        chunk = '';
      }
    }
    yield chunk;
  }
}

/** Deletes the `.earlier` file of a recording that no longer needs it. */
export function dropEarlier(recordingPath: string): void {
  for (const path of [earlierPath(recordingPath), earlierDraftPath(recordingPath)])
    if (existsSync(path)) rmSync(path);
}
