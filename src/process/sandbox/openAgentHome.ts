import { lstatSync, mkdirSync, readdirSync, realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { AgentHome } from './agentPrograms';

/** Real paths. */
interface OpenHome {
  path: string;
  /** Some may be missing. */
  settings: string[];
  scripts: string[];
}

/**
 * Divides an agent's folder in HOME into state and settings. The folder itself must be writable, since a program renews
 * its login by making files there. What this makes is left there, as other runs may rely on it.
 */
export function openAgentHome({ path: given, state, ...home }: AgentHome): OpenHome {
  const { files = {}, folders = [], overrides = [], scripts = [] } = home;
  mkdirSync(given, { recursive: true, mode: 0o700 });
  const path = realpathSync(given);
  const inHome = (name: string): string => join(path, name);
  const isMissing = (name: string): boolean => !lstatSync(inHome(name), { throwIfNoEntry: false });
  for (const name of [...folders, ...scripts].filter(isMissing)) mkdirSync(inHome(name), { recursive: true });
  for (const name of Object.keys(files).filter(isMissing)) writeFileSync(inHome(name), files[name] ?? '');

  const settings = readdirSync(path).filter((name) => !state.test(name) && !scripts.includes(name));
  return { path, settings: [...settings, ...overrides].map(inHome), scripts: scripts.map(inHome) };
}
