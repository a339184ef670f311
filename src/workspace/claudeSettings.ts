// Claude Code's settings for a project, carried into a checkout. Git ignores the local ones, so no snapshot has them.
import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join, relative } from 'node:path';
import type { Checkout } from './Checkout';
import type { Repository } from './findRepository';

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
  if (atTop ?? inMain) write(worktree, worktree.top, atTop ?? inMain, rules);
  if (inCwd ?? rules.some((rule) => rule.includes(TOP))) write(worktree, worktree.cwd, inCwd, rules);
}

/** Gives a checkout these rules, and no other setting. */
export function addDenyRules(checkout: Checkout, portableRules: readonly string[]): void {
  if (portableRules.length > 0) write(checkout, checkout.cwd, {}, portableRules);
}

/** The project's deny rules for a call in `cwd`. One with an absolute path into the project also gets a form that travels. */
export function portableDenyRules(place: Place, cwd: string): string[] {
  const rules = [...localFiles(place, cwd), join(cwd, SHARED)]
    .flatMap((file) => [readSettings(file)?.permissions?.deny].flat())
    .filter((rule) => typeof rule === 'string');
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

function write(checkout: Checkout, folder: string, settings: Settings = {}, rules: readonly string[]): void {
  const top = checkout.top.replace(/[*?[\]\\]/g, '\\$&');
  const deny = rules.map((rule) => rule.replace(TOP, () => `(/${top}`));
  const content = JSON.stringify({ ...settings, permissions: { ...settings.permissions, deny } }, null, 2);
  checkout.addIgnoredFile(join(folder, LOCAL), content);
}
