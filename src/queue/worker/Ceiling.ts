import { existsSync, lstatSync, realpathSync, rmSync } from 'node:fs';
import { join, relative } from 'node:path';
import type { Access } from '../../events/RunnerEvent';
import { isWithin } from '../../process/paths';
import type { CallLimits } from '../../runners/timeToStop';
import { status } from '../../scope/publish';
import type { Job } from '../Job';

/** The most that a worker's owner lets a job do. */
export interface Ceiling extends CallLimits {
  access: Exclude<Access, 'none'>;
  allowedTools: readonly string[];
  /** Real paths. A job may use one of these, or a folder in one. */
  addDirs: readonly string[];
}

const LEVELS: readonly Access[] = ['none', 'read', 'edit', 'all'];

/** Through these a project gives an agent program hooks, servers and permissions. */
const SETTINGS = ['.claude', '.mcp.json', '.codex', '.cursor'];

/** The job, with no more than the ceiling allows. It says what it took away. */
export function lowered(job: Job, ceiling: Ceiling): Job {
  const { access: wanted, allowedTools: tools = [], addDirs: folders = [] } = job.request;
  const access = LEVELS.indexOf(wanted) > LEVELS.indexOf(ceiling.access) ? ceiling.access : wanted;
  const asked = wanted === 'all' ? [...new Set([...tools, ...ceiling.allowedTools])] : tools;
  const allowedTools = asked.filter(
    (tool) => ceiling.access === 'all' || ceiling.allowedTools.includes(tool),
  );
  const granted = folders.map((folder) => grantedFolder(folder, ceiling));
  const denied = [
    ...(access === wanted ? [] : [`the access "${wanted}"`]),
    ...tools.filter((tool) => !allowedTools.includes(tool)),
    ...folders.filter((_, at) => !granted[at]).map((folder) => `the folder ${folder}`),
  ];
  if (denied.length > 0) status(`The worker does not allow ${denied.join(', ')}, so the call goes without.`);

  const limit = (name: keyof CallLimits): number =>
    Math.min(job[name] || Infinity, ceiling[name] || Infinity);
  return {
    ...job,
    request: { ...job.request, access, allowedTools, addDirs: granted.filter((path) => path !== undefined) },
    timeoutMs: limit('timeoutMs'),
    idleTimeoutMs: limit('idleTimeoutMs'),
    backgroundTimeoutMs: limit('backgroundTimeoutMs'),
  };
}

/** Its real path, since a link could lead out of the worker's folders. A script reads a line break as the next folder. */
function grantedFolder(folder: string, { addDirs }: Ceiling): string | undefined {
  const path = existsSync(folder) ? realpathSync(folder) : undefined;
  if (path === undefined || path.includes('\n')) return undefined;
  return addDirs.some((own) => isWithin(own, path)) ? path : undefined;
}

/** Takes those settings out of a checkout, from `cwd` up to its top. Gives whether there were any. */
export function withholdSettings(top: string, cwd: string): boolean {
  const steps = relative(top, cwd).split('/').filter(Boolean);
  const found = [[], ...steps.map((_, at) => steps.slice(0, at + 1))]
    .flatMap((folder) => SETTINGS.map((name) => join(...folder, name)))
    .filter((path) => lstatSync(join(top, path), { throwIfNoEntry: false }));
  for (const path of found) rmSync(join(top, path), { recursive: true });
  if (found.length > 0)
    status(`The worker leaves out ${found.join(', ')}, which could raise the agent's permissions.`);
  return found.length > 0;
}
