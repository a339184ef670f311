import { existsSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { Start } from '../confinement';
import { isWithin, pathWithin, toReal } from '../paths';
import { tryRead } from '../tryRead';
import { listAgentPrograms } from './agentPrograms';
import type { SandboxOrder } from './enterSandbox';
import { listApiHosts } from './hosts';
import { listAgentSettings, openAgentHome } from './openAgentHome';
import { holdPlaceholders } from './placeholders';
import {
  listGitSettings,
  listHomeSettings,
  listLinkTargets,
  listProjectSettings,
  listSecrets,
} from './protectedPaths';
import { watchPaths } from './watchPaths';

/** What one command is given. All paths are real. */
export interface Grant {
  /** The folders to write in. */
  projects: readonly string[];
  /** For a commit. */
  gitDirs: readonly string[];
  /** Those of other repositories, whose settings are protected too. */
  nestedGitDirs: readonly string[];
  /** The first is its own. */
  temps: readonly string[];
  /** One that names a secret opens it, for reading only. */
  addDirs: readonly string[];
  readOnly: readonly string[];
  ownCode: readonly string[];
  hosts: readonly string[];
  /** The names of the agent programs that it may run. */
  programs: readonly string[];
}

interface Rules {
  rules: SandboxOrder['rules'];
  /** Variables to set inside. */
  env: Record<string, string>;
  /** Call it once the command has gone. Returns warnings for the user. */
  release: () => string[];
}

/** There a rule is a mount, which needs a path that exists. */
const IS_LINUX = process.platform === 'linux';
/** The library lets every command write to these. */
const SHARED_BY_DEFAULT = ['/tmp/claude', '/private/tmp/claude', '~/.npm/_logs', '~/.claude/debug'];

/** Turns a grant into the library's rules, and prepares the paths that they protect. */
export function toRules(grant: Grant, { cwd, env }: Start): Rules {
  const home = toReal(env.HOME || homedir());
  const known = listAgentPrograms(env, home);
  const programs = known.filter(({ name }) => grant.programs.includes(name));
  const homes = programs.flatMap((program) => program.homes.flatMap(openAgentHome));
  for (const [path, text] of programs.flatMap((program) => Object.entries(program.needsFiles?.(cwd) ?? {})))
    tryRead(() => writeFileSync(path, text, { flag: 'wx' }));

  const logins = known.flatMap((program) => (programs.includes(program) ? [] : program.logins));
  const secrets = [...listSecrets(home), ...logins].filter((path) => existsSync(path));
  const opened = secrets.filter((secret) => grant.addDirs.some((dir) => isWithin(toReal(secret), dir)));
  const projects = grant.projects.filter((dir) => !opened.some((secret) => isWithin(toReal(secret), dir)));
  const writable = [...projects, ...grant.gitDirs, ...grant.temps, ...homes.map(({ path }) => path)];

  const isAtRisk = (path: string): boolean =>
    writable.some((dir) => pathWithin(dir, path)) && !writable.includes(path);
  const gitDirs = [...grant.gitDirs, ...grant.nestedGitDirs.filter((dir) => existsSync(dir))];
  const ofProjects = projects.flatMap(listProjectSettings);
  const ofGit = [...projects.map((dir) => join(dir, '.git')), ...gitDirs].flatMap(listGitSettings);
  const ofUser = [
    ...grant.readOnly,
    ...listHomeSettings(home),
    ...known.flatMap(({ homes }) => homes.flatMap(listAgentSettings)),
  ];
  const filled = [...ofProjects, ...ofGit].filter(isAtRisk);
  const unfilled = [
    ...ofUser,
    ...listLinkTargets([...ofProjects, ...ofUser]),
    ...grant.ownCode,
    ...opened,
  ].filter(isAtRisk);
  const shared = SHARED_BY_DEFAULT.map((path) => toReal(path.replace('~', () => home))).filter(
    (path) => existsSync(path) && !writable.some((dir) => isWithin(dir, path) || isWithin(path, dir)),
  );
  const releasePlaceholders = holdPlaceholders(IS_LINUX ? filled : []);
  const settings = [...filled, ...unfilled];
  const putBack = watchPaths(IS_LINUX ? settings : []);
  // For a missing path the library would make a placeholder of its own.
  const denied = [...settings.filter((path) => !IS_LINUX || existsSync(path)), ...shared];

  const [temp = ''] = grant.temps;
  const closed = secrets.filter((secret) => !opened.includes(secret));
  const hidden = [...closed, ...listLinkTargets(closed)];
  return {
    rules: {
      network: {
        allowedDomains: [...grant.hosts, ...programs.flatMap((program) => listApiHosts(program, env))],
        deniedDomains: [],
      },
      filesystem: {
        allowWrite: literally(writable),
        denyWrite: literally(denied),
        denyRead: literally([...hidden, ...(IS_LINUX ? homes.flatMap(({ scripts }) => scripts) : [])]),
      },
    },
    env: {
      TMPDIR: temp,
      // npm cannot install without a cache that it may write. With an empty one, it looks for its own update.
      npm_config_cache: join(temp, 'npm'),
      npm_config_update_notifier: 'false',
      ...Object.fromEntries(programs.flatMap((program) => Object.entries(program.env?.(temp) ?? {}))),
    },
    release() {
      const warnings = putBack();
      releasePlaceholders();
      return warnings;
    },
  };
}

/** Otherwise the library would read a folder such as `app/[id]` as a pattern. */
function literally(paths: readonly string[]): { path: string; literal: true }[] {
  return [...new Set(paths)].map((path) => ({ path, literal: true }));
}
