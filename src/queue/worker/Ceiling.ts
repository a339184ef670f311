import { lstatSync, rmSync } from 'node:fs';
import { join, relative } from 'node:path';
import type { Access } from '../../events/RunnerEvent';
import { status } from '../../events/status';
import type { TimeLimits } from '../../runners/processes/runProcess';
import type { Job } from '../Job';

/** The most that a worker's owner lets a job do. */
export interface Ceiling extends TimeLimits {
  access: Exclude<Access, 'none'>;
  allowedTools: readonly string[];
}

const LEVELS: readonly Access[] = ['none', 'read', 'edit', 'all'];

/** Through these a project gives an agent program hooks, servers and permissions. */
const SETTINGS = ['.claude', '.mcp.json', '.codex', '.cursor'];

/** The job, with no more than the ceiling allows. It says what it took away. */
export function lowered(job: Job, ceiling: Ceiling): Job {
  const { access: wanted, allowedTools: tools = [] } = job.request;
  const access = LEVELS.indexOf(wanted) > LEVELS.indexOf(ceiling.access) ? ceiling.access : wanted;
  const asked = wanted === 'all' ? [...new Set([...tools, ...ceiling.allowedTools])] : tools;
  const allowedTools = asked.filter(
    (tool) => ceiling.access === 'all' || ceiling.allowedTools.includes(tool),
  );
  const denied = [
    ...(access === wanted ? [] : [`the access "${wanted}"`]),
    ...tools.filter((tool) => !allowedTools.includes(tool)),
  ];
  if (denied.length > 0) status(`The worker does not allow ${denied.join(', ')}, so the call goes without.`);

  const limit = (name: keyof TimeLimits): number =>
    Math.min(job[name] || Infinity, ceiling[name] || Infinity);
  return {
    ...job,
    request: { ...job.request, access, allowedTools },
    timeoutMs: limit('timeoutMs'),
    idleTimeoutMs: limit('idleTimeoutMs'),
  };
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
