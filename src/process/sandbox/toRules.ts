import { existsSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, isAbsolute, join } from 'node:path';
import { isWithin, pathWithin } from '../paths';
import { tryRead } from '../tryRead';
import { type AgentProgram, listAgentPrograms } from './agentPrograms';
import type { SandboxOrder } from './enterSandbox';
import { listApiHosts } from './hosts';
import { openAgentHome } from './openAgentHome';
import { holdPlaceholders } from './placeholders';
import { listGitSettings, listHomeSettings, listProjectSettings, listSecrets } from './protectedPaths';

/** What one command is given. All paths are real. */
export interface Grant {
  /** The folders to write in. */
  projects: readonly string[];
  /** For a commit. */
  gitDirs: readonly string[];
  temps: readonly string[];
  /** The `addDirs`, which may open a secret for reading. */
  opened: readonly string[];
  readOnly: readonly string[];
  hosts: readonly string[];
  /** The names of the agent programs that it may be. */
  programs: readonly string[];
}

export interface Rules {
  rules: SandboxOrder['rules'];
  /** Variables to set inside. */
  env: Record<string, string>;
  /** Call it once the command has gone. Returns the settings that it made, which have been renamed. */
  release(): string[];
}

/** The library lets every command write to these. */
const SHARED_BY_DEFAULT = ['/tmp/claude', '/private/tmp/claude', '~/.npm/_logs', '~/.claude/debug'];

/** Turns a grant into the library's rules, and prepares the paths that they protect. */
export function toRules(grant: Grant, env: NodeJS.ProcessEnv): Rules {
  const home = toReal(env.HOME || homedir());
  const expand = (path: string): string => path.replace(/^~(?=\/)/, () => home);
  const known = Object.entries(listAgentPrograms(env));
  const pick = (isOwn: boolean): AgentProgram[] =>
    known.flatMap(([name, program]) => (grant.programs.includes(name) === isOwn ? program : []));
  const programs = pick(true);
  const homes = programs
    .flatMap((one) => one.homes)
    .map((one) => openAgentHome({ ...one, path: expand(one.path) }));

  const secrets = [...listSecrets(home), ...pick(false).flatMap(({ logins }) => logins.map(expand))];
  const isOpened = (secret: string): boolean =>
    grant.opened.some((folder) => isWithin(toReal(secret), folder));
  const writable = [...grant.projects, ...grant.gitDirs, ...grant.temps, ...homes.map((one) => one.writable)];
  const isWritable = (path: string): boolean => writable.some((folder) => pathWithin(folder, path));
  const isPresent = (path: string): boolean => existsSync(path);

  const settings = [
    ...grant.projects.flatMap(listProjectSettings),
    ...grant.gitDirs.flatMap(listGitSettings),
    ...grant.readOnly,
    // The run would start a program there in place of git.
    ...(process.env.PATH ?? '').split(delimiter).filter(isAbsolute).map(toReal),
    ...[...listHomeSettings(home), ...secrets].filter(isPresent),
  ].filter((path) => isWritable(path) && !homes.some((one) => one.writable === path));
  const shared = SHARED_BY_DEFAULT.map(expand).filter(
    (path) =>
      isPresent(path) &&
      ![path, toReal(path)].some((one) => writable.some((own) => isWithin(own, one) || isWithin(one, own))),
  );
  const releasePlaceholders = holdPlaceholders(process.platform === 'linux' ? settings : []);

  const apiHosts = programs.flatMap((one) =>
    listApiHosts({ ...one, urlFiles: one.urlFiles.map(expand) }, env),
  );
  const [temp = ''] = grant.temps;
  return {
    rules: {
      network: { allowedDomains: [...grant.hosts, ...apiHosts], deniedDomains: [] },
      filesystem: {
        allowWrite: literally(writable),
        denyWrite: literally([
          ...settings,
          ...shared,
          ...secrets.filter(isOpened),
          ...homes.flatMap(({ readOnly }) => readOnly),
        ]),
        denyRead: literally([
          ...secrets.filter((one) => !isOpened(one)),
          ...homes.flatMap(({ hidden }) => hidden),
        ]),
      },
    },
    env: Object.assign(
      // npm cannot install without a cache that it may write.
      { TMPDIR: temp, npm_config_cache: join(temp, 'npm') },
      ...programs.map((one) => one.env?.(temp)),
    ) as Rules['env'],
    release() {
      releasePlaceholders();
      return homes.flatMap((one) => one.setAsideNewSettings());
    },
  };
}

/** Otherwise the library would read a folder such as `app/[id]` as a pattern. */
function literally(paths: readonly string[]): { path: string; literal: true }[] {
  return [...new Set(paths)].map((path) => ({ path, literal: true }));
}

export function toReal(path: string): string {
  return tryRead(() => realpathSync(path)) ?? path;
}
