import {
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  realpathSync,
  renameSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { tryRead } from '../tryRead';
import type { AgentHome } from './agentPrograms';

export interface OpenHome {
  writable: string;
  readOnly: string[];
  hidden: string[];
  /** Renames each setting that has appeared meanwhile, and returns the new paths. */
  setAsideNewSettings(): string[];
}

/**
 * Divides an agent's folder in HOME into state and settings. The folder itself must be writable, since a program renews
 * its login by making files there. What this makes is left there, as other runs may rely on it.
 */
export function openAgentHome({ path, state, ...home }: AgentHome): OpenHome {
  const { files = {}, folders = [], overrides = [], scripts = [] } = home;
  mkdirSync(path, { recursive: true, mode: 0o700 });
  const inHome = (name: string): string => join(realpathSync(path), name);
  const isMissing = (name: string): boolean => !tryRead(() => lstatSync(inHome(name)));
  for (const name of [...folders, ...scripts].filter(isMissing)) mkdirSync(inHome(name), { recursive: true });
  for (const name of Object.keys(files).filter(isMissing)) writeFileSync(inHome(name), files[name] ?? '');

  const absent = overrides.filter(isMissing).map(inHome);
  const settings = readdirSync(path).filter((name) => !state.test(name) && !scripts.includes(name));
  const isLinux = process.platform === 'linux';
  return {
    writable: realpathSync(path),
    readOnly: [...settings.map(inHome), ...(isLinux ? [] : absent)],
    hidden: isLinux ? scripts.map(inHome) : [],
    setAsideNewSettings: () =>
      absent
        .filter((file) => existsSync(file))
        .map((file) => {
          const aside = `${file}.from-sandbox-${Date.now()}`;
          renameSync(file, aside);
          return aside;
        }),
  };
}
