import { lstatSync, mkdirSync, readdirSync, realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { toReal } from '../paths';
import { tryRead } from '../tryRead';
import type { AgentHome } from './agentPrograms';

/** Real paths. */
interface OpenHome {
  path: string;
  scripts: string[];
}

/**
 * Readies an agent's folder in HOME. The folder itself must be writable, since a program renews its login by making
 * files there. So this makes the settings that it lacks, and leaves them, as other runs may rely on them.
 */
export function openAgentHome({
  path: given,
  state,
  files = {},
  folders = [],
  scripts = [],
}: AgentHome): OpenHome[] {
  mkdirSync(given, { recursive: true, mode: 0o700 });
  const path = realpathSync(given);
  const inHome = (name: string): string => join(path, name);
  const isMissing = (name: string): boolean => !lstatSync(inHome(name), { throwIfNoEntry: false });
  for (const name of [...folders, ...scripts].filter(isMissing)) mkdirSync(inHome(name), { recursive: true });
  for (const name of Object.keys(files).filter(isMissing)) writeFileSync(inHome(name), files[name] ?? '');
  return state ? [{ path, scripts: scripts.map(inHome) }] : [];
}

/** The entries of an agent's folder that are not its state. Some may be missing. */
export function listAgentSettings({
  path,
  state,
  folders = [],
  overrides = [],
  scripts = [],
}: AgentHome): string[] {
  const present = (tryRead(() => readdirSync(path)) ?? []).filter(
    (name) => !state?.test(name) && !scripts.includes(name),
  );
  return [...present, ...folders, ...overrides].map((name) => join(toReal(path), name));
}
