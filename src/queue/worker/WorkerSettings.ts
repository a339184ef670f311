import { existsSync, lstatSync, realpathSync, rmSync } from 'node:fs';
import { join, relative } from 'node:path';
import type { Access } from '../../events/RunnerEvent';
import type { HarnessOptions } from '../../harness/HarnessOptions';
import { isWithin } from '../../process/paths';
import { AGENT_SETTINGS } from '../../process/sandbox/protectedPaths';
import type { CallLimits } from '../../runners/timeToStop';
import { status } from '../../scope/publish';
import type { Job } from '../Job';

/** What a worker's owner decides. The access, tools, folders and time limits are the most that a job gets. */
export interface WorkerSettings extends CallLimits {
  agent: string;
  /** Replaces the job's model. */
  model?: string;
  /** A line of shell that prepares each checkout in which an agent may edit. */
  setup?: string;
  access: Exclude<Access, 'none'>;
  allowedTools: readonly string[];
  /** Real paths. A job may use one of these, or a folder in one. */
  addDirs: readonly string[];
  /** A job from a run with a sandbox is confined without it too. */
  sandbox?: HarnessOptions['sandbox'];
}

const LEVELS: readonly Access[] = ['none', 'read', 'edit', 'all'];

/** Reduces a job to what the worker allows, and reports what it removed. */
export function restrictJob(job: Job, settings: WorkerSettings): Job {
  const { access: wanted, allowedTools: tools = [], addDirs: folders = [] } = job.request;
  const access = LEVELS.indexOf(wanted) > LEVELS.indexOf(settings.access) ? settings.access : wanted;
  const asked = wanted === 'all' ? [...new Set([...tools, ...settings.allowedTools])] : tools;
  const allowedTools = asked.filter(
    (tool) => settings.access === 'all' || settings.allowedTools.includes(tool),
  );
  const granted = folders.map((folder) => resolveAllowedFolder(folder, settings));
  const denied = [
    ...(access === wanted ? [] : [`the access "${wanted}"`]),
    ...tools.filter((tool) => !allowedTools.includes(tool)),
    ...folders.filter((_, at) => !granted[at]).map((folder) => `the folder ${folder}`),
  ];
  if (denied.length > 0) status(`The worker does not allow ${denied.join(', ')}, so the call goes without.`);

  const limit = (name: keyof CallLimits): number =>
    Math.min(job[name] || Infinity, settings[name] || Infinity);
  return {
    ...job,
    request: { ...job.request, access, allowedTools, addDirs: granted.filter((path) => path !== undefined) },
    timeoutMs: limit('timeoutMs'),
    idleTimeoutMs: limit('idleTimeoutMs'),
    backgroundTimeoutMs: limit('backgroundTimeoutMs'),
  };
}

/** The real path of an allowed folder: a link could lead elsewhere, and a script splits paths at line breaks. */
function resolveAllowedFolder(folder: string, { addDirs }: WorkerSettings): string | undefined {
  const path = existsSync(folder) ? realpathSync(folder) : undefined;
  if (path === undefined || path.includes('\n')) return undefined;
  return addDirs.some((own) => isWithin(own, path)) ? path : undefined;
}

/** Removes those files from a checkout, from `cwd` up to `top`. Returns whether there were any. */
export function removeAgentSettings(top: string, cwd: string): boolean {
  const steps = relative(top, cwd).split('/').filter(Boolean);
  const found = [[], ...steps.map((_, at) => steps.slice(0, at + 1))]
    .flatMap((folder) => AGENT_SETTINGS.map((name) => join(...folder, name)))
    .filter((path) => lstatSync(join(top, path), { throwIfNoEntry: false }));
  for (const path of found) rmSync(join(top, path), { recursive: true });
  if (found.length > 0)
    status(`The worker leaves out ${found.join(', ')}, which could raise the agent's permissions.`);
  return found.length > 0;
}
