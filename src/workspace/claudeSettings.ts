// Copies a project's Claude Code settings into a checkout. Git ignores the local ones, so no snapshot has them.
import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join, relative } from 'node:path';
import type { Repository } from '../git/repository';
import { status } from '../scope/publish';
import type { Checkout } from './Checkout';

const LOCAL = '.claude/settings.local.json';
const SHARED = '.claude/settings.json';
/** A placeholder for the top of the repository, in a rule that is sent to a checkout. */
const TOP = '(//${top}';

type RepositoryPaths = Pick<Repository, 'top' | 'commonDir'>;

interface Settings {
  permissions?: { deny?: unknown };
}

/** Gives a worktree the local settings that apply in the user's own folder. */
export function copyLocalSettings(from: RepositoryPaths, worktree: Checkout): void {
  const cwd = join(from.top, relative(worktree.top, worktree.cwd));
  const rules = portableDenyRules(from, cwd);
  const [inCwd, atTop, inMain] = localFiles(from, cwd).map(readSettings);
  const copies = new Map([
    [worktree.cwd, inCwd],
    [worktree.top, atTop ?? inMain],
  ]);
  const hasPortableRules = rules.some((rule) => rule.includes(TOP));
  for (const [folder, settings] of copies)
    if (settings ?? hasPortableRules) write(worktree, folder, settings, rules);
}

/** Gives a checkout these rules, and no other setting. */
export function addDenyRules(checkout: Checkout, portableRules: readonly string[]): void {
  if (portableRules.length > 0) write(checkout, checkout.cwd, {}, portableRules);
}

/** The deny rules for a call in `cwd`. A rule with an absolute path into the project also gets a portable copy. */
export function portableDenyRules(repository: RepositoryPaths, cwd: string): string[] {
  const rules = [...localFiles(repository, cwd), join(cwd, SHARED)].map(readSettings).flatMap(getDenyRules);
  const portable = rules.flatMap((rule) => {
    const absolute = rule.replace(/^(\w+)\(~\//, (_, tool: string) => `${tool}(/${homedir()}/`);
    const [tool, rest] = absolute.split(`(/${repository.top}`);
    return rest !== undefined && /^[/)]/.test(rest) ? `${tool}${TOP}${rest}` : [];
  });
  return [...new Set([...rules, ...portable])];
}

/** Where Claude Code looks: its directory, the top, and the main worktree if this is a linked one. */
function localFiles({ top, commonDir }: RepositoryPaths, cwd: string): string[] {
  const main = basename(commonDir) === '.git' ? dirname(commonDir) : top;
  return [cwd, top, main].map((folder) => join(folder, LOCAL));
}

/** Like Claude Code, skips a file that cannot be read. */
function readSettings(file: string): Settings | undefined {
  try {
    return Object(JSON.parse(new TextDecoder().decode(readFileSync(file)))) as Settings;
  } catch {
    return undefined;
  }
}

function getDenyRules(settings: Settings | undefined): string[] {
  return [settings?.permissions?.deny].flat().filter((rule) => typeof rule === 'string');
}

/** Writes `given` with `rules`. If the checkout already has the file, only adds the rules that it lacks. */
function write(checkout: Checkout, folder: string, given: Settings = {}, rules: readonly string[]): void {
  const path = join(folder, LOCAL);
  const top = checkout.top.replace(/[*?[\]\\]/g, '\\$&');
  const present = readSettings(path);
  const own = getDenyRules(present);
  const missing = rules
    .map((rule) => rule.replace(TOP, () => `(/${top}`))
    .filter((rule) => !own.includes(rule));
  if (present && missing.length === 0) return;

  const settings = present ?? given;
  const permissions = { ...settings.permissions, deny: [...own, ...missing] };
  if (checkout.writeIgnoredFile(path, JSON.stringify({ ...settings, permissions }, null, 2))) return;
  const message = `Not all of your Claude Code settings hold in this checkout, since a link takes ${LOCAL} out of it. Have git ignore that link.`;
  status(message, { importance: 'critical' });
}
