// Claude Code's settings for a project, carried into a checkout. Git ignores the local ones, so no snapshot has them.
import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join, relative } from 'node:path';
import type { Repository } from '../git/findRepository';
import { status } from '../scope/publish';
import type { Checkout } from './Checkout';

const LOCAL = '.claude/settings.local.json';
const SHARED = '.claude/settings.json';
/** Stands for the top of the repository, in a rule that travels to a checkout. */
const TOP = '(//${top}';

type Place = Pick<Repository, 'top' | 'commonDir'>;

interface Settings {
  permissions?: { deny?: unknown };
}

/** Gives a worktree the local settings that hold in the user's own folder. */
export function copyLocalSettings(from: Place, worktree: Checkout): void {
  const cwd = join(from.top, relative(worktree.top, worktree.cwd));
  const rules = portableDenyRules(from, cwd);
  const [inCwd, atTop, inMain] = localFiles(from, cwd).map(readSettings);
  const copies = new Map([
    [worktree.cwd, inCwd],
    [worktree.top, atTop ?? inMain],
  ]);
  const hasMoved = rules.some((rule) => rule.includes(TOP));
  for (const [folder, settings] of copies) if (settings ?? hasMoved) write(worktree, folder, settings, rules);
}

/** Gives a checkout these rules, and no other setting. */
export function addDenyRules(checkout: Checkout, portableRules: readonly string[]): void {
  if (portableRules.length > 0) write(checkout, checkout.cwd, {}, portableRules);
}

/** The project's deny rules for a call in `cwd`. One with an absolute path into the project also gets a form that travels. */
export function portableDenyRules(place: Place, cwd: string): string[] {
  const rules = [...localFiles(place, cwd), join(cwd, SHARED)].map(readSettings).flatMap(denyRulesIn);
  const moved = rules.flatMap((rule) => {
    const absolute = rule.replace(/^(\w+)\(~\//, (_, tool: string) => `${tool}(/${homedir()}/`);
    const [tool, rest] = absolute.split(`(/${place.top}`);
    return rest !== undefined && /^[/)]/.test(rest) ? `${tool}${TOP}${rest}` : [];
  });
  return [...new Set([...rules, ...moved])];
}

/** Where Claude Code looks: in its directory, at the top, and from a linked worktree in the main one. */
function localFiles({ top, commonDir }: Place, cwd: string): string[] {
  const main = basename(commonDir) === '.git' ? dirname(commonDir) : top;
  return [cwd, top, main].map((folder) => join(folder, LOCAL));
}

/** Claude Code too passes over a file that it cannot read. */
function readSettings(file: string): Settings | undefined {
  try {
    return Object(JSON.parse(new TextDecoder().decode(readFileSync(file)))) as Settings;
  } catch {
    return undefined;
  }
}

function denyRulesIn(settings: Settings | undefined): string[] {
  return [settings?.permissions?.deny].flat().filter((rule) => typeof rule === 'string');
}

/** A file that the checkout has already is kept, and only gains the rules that it lacks. */
function write(checkout: Checkout, folder: string, given: Settings = {}, rules: readonly string[]): void {
  const [path, top] = [join(folder, LOCAL), checkout.top.replace(/[*?[\]\\]/g, '\\$&')];
  const present = readSettings(path);
  const own = denyRulesIn(present);
  const lacking = rules
    .map((rule) => rule.replace(TOP, () => `(/${top}`))
    .filter((rule) => !own.includes(rule));
  if (present && lacking.length === 0) return;

  const settings = present ?? given;
  const permissions = { ...settings.permissions, deny: [...own, ...lacking] };
  if (checkout.writeIgnoredFile(path, JSON.stringify({ ...settings, permissions }, null, 2))) return;
  const message = `Not all of your Claude Code settings hold in this checkout, since a link takes ${LOCAL} out of it. Have git ignore that link.`;
  status(message, { importance: 'critical' });
}
