import { lstatSync, realpathSync } from 'node:fs';
import { isAbsolute, join, resolve } from 'node:path';
import { pathWithin } from '../../process/paths';
import { AGENT_SETTINGS } from '../../process/sandbox/protectedPaths';
import type { RawDenial } from '../decoders/Decoder';
import { type AgentRequest, mayEdit } from '../Runner';
import { allowsCommand } from './allowsCommand';
import { toolRules } from './toolRules';
import type { ToolUse } from './ToolUse';

/** Whoever writes one of these can get commands run, or give a later call more rights. */
const PROTECTED = [
  /\.git|\.gitconfig|\.gitmodules|\.husky|\.vscode|\.idea|\.npmrc|\.yarnrc(\.yml)?|\.envrc/,
  /\.(bash|zsh)rc|\.(bash_|z)?profile/,
  new RegExp(AGENT_SETTINGS.join('|').replaceAll('.', '\\.')),
  /\.claude\.json|\.ko|\.harness\/runs|harness\.config\.json/,
].map(({ source }) => new RegExp(`(^|/)(${source})(/|$)`, 'i'));

/** Why a call may not use a tool in this way. Nothing, if it may. */
export function findDenial({ tool, paths, command }: ToolUse, request: AgentRequest): RawDenial | undefined {
  if (request.access === 'all' || tool === 'Think') return undefined;
  const rules = toolRules(request).filter((rule) => rule.tool === tool || tool.startsWith(`${rule.tool}__`));
  const isOpen = rules.some(({ pattern }) => pattern === undefined || pattern === '*');
  const deny = (path = paths[0], cause?: RawDenial['cause']): RawDenial => ({
    tool,
    path: path?.slice(0, 1000),
    command: command?.slice(0, 1000),
    cause,
  });

  const guarded = tool === 'Edit' ? paths.find((path) => isProtected(path, request)) : undefined;
  if (guarded) return deny(guarded, 'protected');
  if (isOpen) return undefined;
  const outside = paths.find((path) => !isInFolders(path, request));
  if (outside) return deny(outside);

  // A search that names no path is of the call's folder.
  if (tool === 'Grep') return request.access === 'none' ? deny() : undefined;
  if (tool === 'Read') return request.access !== 'none' && paths.length > 0 ? undefined : deny();
  if (tool === 'Edit') return mayEdit(request) && paths.length > 0 ? undefined : deny();
  const patterns = rules.flatMap(({ pattern }) => pattern ?? []);
  return allowsCommand(command ?? '', patterns, (folder) => isInFolders(folder, request))
    ? undefined
    : deny();
}

function isInFolders(path: string, request: AgentRequest): boolean {
  const targets = targetsOf(path, request.cwd);
  return targets.length > 0 && targets.every((target) => routesTo(target, request).length > 0);
}

function isProtected(path: string, request: AgentRequest): boolean {
  const isListed = (route: string): boolean => PROTECTED.some((name) => name.test(route));
  // A protected name may itself be a link, to a file of any name.
  const asNamed = pathWithin(request.cwd, resolve(request.cwd, path)) ?? '';
  // The call's folder may lie in a protected one, so only the way from the nearest folder counts.
  const routes = targetsOf(path, request.cwd).map((target) => routesTo(target, request)[0] ?? target);
  return [asNamed, ...routes].some(isListed);
}

/** A real path, relative to each of the call's folders that holds it. The shortest comes first. */
function routesTo(target: string, { cwd, addDirs = [] }: AgentRequest): string[] {
  return [cwd, ...addDirs]
    .flatMap((folder) => targetsOf(resolve(folder), cwd).slice(0, 1))
    .flatMap((folder) => pathWithin(folder, target) ?? [])
    .sort((a, b) => a.length - b.length);
}

/**
 * The real paths to which a path may lead, whether or not they exist: a program may drop `link/..` from it, or follow
 * the link first. There are none if that cannot be told, as for a broken link.
 */
function targetsOf(path: string, cwd: string): string[] {
  if (/^(~|\w+:\/\/)/.test(path)) return [];
  const absolute = isAbsolute(path) ? path : `${resolve(cwd)}/${path}`;
  const follow = (parent: string, name: string): string => {
    const next = join(parent, name);
    return lstatSync(next, { throwIfNoEntry: false }) ? realpathSync.native(next) : next;
  };
  try {
    return [absolute, resolve(absolute)].map((form) => form.split('/').reduce(follow, '/'));
  } catch {
    return [];
  }
}
