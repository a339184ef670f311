import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import { lastValueFrom } from 'rxjs';
import { HarnessError } from '../../events/HarnessError';
import { requirePeer } from '../../options/requirePeer';
import { status } from '../../scope/publish';
import type { Confined, Confinement } from '../confinement';
import { findCheckout, isWithin, readOrEmpty, tempPrefix, toReal } from '../paths';
import { type Command, runProcess } from '../runProcess';
import { shellQuoted } from '../shellQuoted';
import type { SandboxOrder } from './enterSandbox';
import { routeTo } from './hosts';
import { listOwnCode } from './protectedPaths';
import { type Grant, toRules } from './toRules';

const LIBRARY = '@anthropic-ai/sandbox-runtime';
const TO_INSTALL = `It needs ${LIBRARY} 0.0.84 or later. On Linux it also needs three programs (apt install bubblewrap socat ripgrep) and the right to make user namespaces: see docs/sandbox.md.`;
/** They would act on the program that starts the sandbox, or the library would replace them. */
const SET_INSIDE = ['NODE_OPTIONS', 'BASH_ENV', 'GIT_CONFIG_PARAMETERS'];
const MAX_REPORTED_HOSTS = 10;

export interface SandboxSettings {
  /** The run's directory. */
  cwd: string;
  addDirs: readonly string[];
  allowHosts: readonly string[];
}

/** Confines the commands of one run. */
export class Sandbox implements Confinement {
  private readonly ownCode = listOwnCode();
  private readonly reportedHosts = new Set<string>();
  private readOnly: readonly string[] = [];
  private top: string;

  constructor(private readonly settings: SandboxSettings) {
    this.top = toReal(settings.cwd);
  }

  /** Names more paths that no command may write. Those in the repository at `top` are protected in its checkouts too. */
  protect(paths: readonly string[], top = this.top): void {
    [this.readOnly, this.top] = [paths.flatMap((path) => [path, toReal(path)]), top];
  }

  /** Starts an empty command, so that a sandbox that cannot work stops the run before its first call. */
  async test(): Promise<void> {
    const { cwd, addDirs } = this.settings;
    const tooWide = [toReal(cwd), ...addDirs].find((folder) => isWithin(folder, toReal(tmpdir())));
    if (tooWide) {
      const message = `The sandbox cannot open ${tooWide}, since the run keeps its own files in ${tmpdir()}. Open a smaller folder, or set TMPDIR to another.`;
      throw new HarnessError('INVALID_USAGE', message);
    }
    // Without the tag, npm gives Node 20 an older release, which lacks some of the protection.
    requirePeer(() => require.resolve(LIBRARY), 'The sandbox', `${LIBRARY}@latest`);
    const command = { file: '/bin/sh', args: ['-c', ':'], cwd, env: process.env };
    await lastValueFrom(runProcess({ ...command, timeoutMs: 60_000 }));
  }

  confine(command: Command): Confined {
    const own = realpathSync(mkdtempSync(`${tempPrefix()}sandbox-`));
    const [temp, log, script, orderFile] = [`${own}/tmp`, `${own}/log`, `${own}/script`, `${own}/order.json`];
    mkdirSync(temp);
    const { rules, env, release } = toRules(this.grant(command, temp), command.env);
    // In a file, since the library would put it in one argument, which holds only 128 KiB.
    writeFileSync(script, toScript(command, env, rules.network.allowedDomains));
    const order: SandboxOrder = { rules, script, log, hasChannel: command.channel !== undefined };
    writeFileSync(orderFile, JSON.stringify(order));

    let lines: string[] | undefined;
    const read = (kind: string): string[] =>
      (lines ?? []).flatMap((line) => (line.startsWith(kind) ? line.slice(kind.length).trim() : []));
    return {
      file: process.execPath,
      args: [join(__dirname, 'enterSandbox.js'), orderFile],
      // The library protects names in its directory with placeholders of its own, which git would see.
      cwd: own,
      env: Object.fromEntries(Object.entries(command.env).filter(([name]) => !SET_INSIDE.includes(name))),
      release: () => {
        if (lines) return;
        lines = readOrEmpty(log).split('\n');
        release().forEach(warn);
        for (const host of read('blocked')) this.reportBlocked(host);
        remove(own);
      },
      assertStarted(stderr) {
        if (read('started').length > 0) return;
        const reason = (read('failed')[0] ?? stderr.trim()).replace(/\.$/, '') || 'it gave no reason';
        throw new HarnessError('SANDBOX_FAILED', `The sandbox cannot start (${reason}). ${TO_INSTALL}`);
      },
    };
  }

  private grant({ cwd, needs = {} }: Command, temp: string): Grant {
    const { top, readOnly } = this;
    const { program, isReadOnly, addDirs = this.settings.addDirs, gitDirs = [], temps = [] } = needs;
    const checkout = findCheckout(cwd);
    // The whole folder or checkout, since a command could have turned a folder in it into a link to anywhere.
    const folder = toReal(checkout ?? (isWithin(this.settings.cwd, cwd) ? this.settings.cwd : cwd));
    const opened = addDirs.filter((path) => toReal(path) === path);
    const inCheckout = (path: string): string[] =>
      checkout && isWithin(top, path) ? [join(folder, relative(top, path))] : [];
    // Agents start in the run's directory, which may lie below the top, and read their settings there.
    const runDirs = [toReal(this.settings.cwd)].flatMap((path) => [path, ...inCheckout(path)]);
    const inside = runDirs.filter((path) => isWithin(folder, path) && toReal(path) === path);
    return {
      projects: isReadOnly ? [] : [...new Set([folder, ...inside, ...opened])],
      gitDirs,
      temps: [temp, ...temps.map(toReal)],
      addDirs: opened,
      readOnly: [...this.ownCode, ...readOnly, ...readOnly.flatMap(inCheckout)],
      hosts: this.settings.allowHosts,
      programs: [program ?? []].flat(),
    };
  }

  private reportBlocked(host: string): void {
    if (this.reportedHosts.has(host) || this.reportedHosts.size >= MAX_REPORTED_HOSTS) return;
    this.reportedHosts.add(host);
    warn(
      `The sandbox blocked a connection to ${host.slice(0, 300)}. If the work needs that host, give it to --allow-host.`,
    );
  }
}

function toScript(
  { file, args = [], cwd, env }: Command,
  more: Record<string, string>,
  hosts: readonly string[],
): string {
  const kept = SET_INSIDE.flatMap((name) => (env[name] === undefined ? [] : [[name, env[name]] as const]));
  return [
    ...routeTo(hosts),
    ...[...Object.entries(more), ...kept].map(([name, value]) => `export ${name}=${shellQuoted(value)}`),
    'echo started >&3',
    `cd ${shellQuoted(cwd)} && exec ${[file, ...args].map(shellQuoted).join(' ')} 3>&-`,
  ].join('\n');
}

function warn(message: string): void {
  status(message, { importance: 'critical' });
}

function remove(folder: string): void {
  try {
    rmSync(folder, { recursive: true, force: true });
  } catch {
    // A command can leave a folder that its owner may not write. That is no reason to fail its work.
  }
}
