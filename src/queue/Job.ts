import { HarnessError } from '../events/HarnessError';
import type { AgentRequest } from '../runners/Runner';
import type { CallLimits } from '../runners/timeToStop';

export const QUEUE = 'harness';
export const JOB_FORMAT = 'openharness-job';
/** The version of the whole protocol: the job, the messages and the keys. */
export const JOB_VERSION = 1;
/** The same protocol, for a call that must run in a sandbox. A release that has none refuses this version. */
export const CONFINED_JOB_VERSION = 2;

export interface JobFiles {
  tree: string;
  objectFormat: 'sha1' | 'sha256';
  /** The repository's folder name. */
  name: string;
  /** Relative to the repository's top: the folder that the patch covers, and the one where the agent starts. */
  workspace: string;
  cwd: string;
  /** The coordinator's own path to the workspace, which a prompt may name. */
  origin: string;
  /** The user's deny rules for Claude Code, whose settings files a worker does not use. */
  denyRules?: string[];
}

/** One call, as a worker is given it. Nothing in it names a program. */
export interface Job extends CallLimits {
  format: typeof JOB_FORMAT;
  version: typeof JOB_VERSION | typeof CONFINED_JOB_VERSION;
  request: Omit<AgentRequest, 'cwd' | 'signal' | 'input' | 'deltas' | 'conversation'>;
  files?: JobFiles;
}

/** Validates a job's data, and keeps only the fields that this release knows. */
export function parseJob(data: unknown): Job {
  const { format, version, request, files, ...limits } = Object(data) as Record<string, unknown>;
  if (format !== JOB_FORMAT) throw jobRefused('it is no Open Harness job');
  if (version !== JOB_VERSION && version !== CONFINED_JOB_VERSION) {
    const why = `it has job version ${String(version)}, and the worker reads versions ${JOB_VERSION} and ${CONFINED_JOB_VERSION}`;
    throw jobRefused(`${why}. Run the same release of @openharness/sdk on both`);
  }
  return {
    format,
    version,
    ...pick<CallLimits>(limits, {
      timeoutMs: optional(isAmount),
      idleTimeoutMs: optional(isAmount),
      backgroundTimeoutMs: optional(isAmount),
    }),
    request: pick<Job['request']>(request, {
      callId: isText,
      agent: isText,
      prompt: isText,
      access: matching(/^(none|read|edit|all)$/),
      allowedTools: optional(isTextList),
      addDirs: optional(isTextList),
      systemPrompt: optional(isText),
      // The model becomes an argument of the agent program, and must not look like a flag.
      model: optional(matching(/^[^\s-]\S*$/)),
      maxCostUsd: optional(isAmount),
      taskId: optional(isText),
      sessionId: optional(isText),
    }),
    files: files === undefined ? undefined : parseFiles(files),
  };
}

function parseFiles(files: unknown): JobFiles {
  return pick<JobFiles>(files, {
    tree: matching(/^([\da-f]{40}|[\da-f]{64})$/),
    objectFormat: matching(/^sha(1|256)$/),
    name: (name) => isSafeRelativePath(name) && !name.includes('/'),
    workspace: isSafeRelativePath,
    cwd: isSafeRelativePath,
    origin: isText,
    denyRules: optional(isTextList),
  });
}

export function jobRefused(why: string): HarnessError {
  return new HarnessError('QUEUE_JOB_REFUSED', `A worker refused a call: ${why}.`);
}

type Test = (value: unknown) => boolean;

function pick<T>(given: unknown, tests: Record<keyof T, Test>): T {
  const fields = Object.entries<Test>(tests).map(([name, test]) => {
    const value = (Object(given) as Record<string, unknown>)[name];
    if (!test(value)) throw jobRefused(`its ${name} is not valid`);
    return [name, value];
  });
  return Object.fromEntries(fields) as T;
}

const isText = (value: unknown): value is string => typeof value === 'string';
const isTextList: Test = (value) => Array.isArray(value) && value.every(isText);
const isAmount: Test = (value) => typeof value === 'number' && value >= 0;
const isSafeRelativePath = (path: unknown): path is string =>
  isText(path) && !/^\/|(^|\/)(\.\.?|\.git)(\/|$)|\0/i.test(path);

function matching(pattern: RegExp): Test {
  return (value) => isText(value) && pattern.test(value);
}

function optional(test: Test): Test {
  return (value) => value === undefined || test(value);
}
