import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { delimiter, isAbsolute, join, relative } from 'node:path';
import { lastValueFrom } from 'rxjs';
import { HarnessError } from '../../events/HarnessError';
import { requirePeer } from '../../options/requirePeer';
import { status } from '../../scope/publish';
import type { Confined, Confinement } from '../confinement';
import { findCheckout, isWithin, readOrEmpty, tempPrefix, toReal } from '../paths';
import { STOP_LAST } from '../ProcessTree';
import { type Command, runProcess } from '../runProcess';
import type { SandboxOrder } from './enterSandbox';
import { listNestedGitDirs, listOwnCode, listProjectSettings } from './protectedPaths';
import { type Grant, toRules } from './toRules';
import { SET_INSIDE, toScript } from './toScript';

const LIBRARY = '@anthropic-ai/sandbox-runtime';
const TO_INSTALL = `It needs ${LIBRARY} 0.0.84 or later. On Linux it also needs three programs (apt install bubblewrap socat ripgrep), a short TMPDIR, and the right to make user namespaces: see docs/sandbox.md.`;
const MAX_REPORTED_HOSTS = 10;

interface SandboxSettings {
  /** The run's directory, if commands work there. */
  cwd?: string;
  addDirs: readonly string[];
  allowHosts: readonly string[];
}

/** Confines the commands of one run. */
export class Sandbox implements Confinement {
  private readonly ownCode = listOwnCode();
  private readonly reportedHosts = new Set<string>();
  private readonly readOnly: string[] = [];
  /** The real path of the run's directory, or none. */
  private readonly runDirs: readonly string[];
  /** As the run found them. A repository that a check makes later is the check's to remove. */
  private readonly nestedGitDirs: readonly string[];
  private top?: string;

  constructor(private readonly settings: SandboxSettings) {
    this.runDirs = settings.cwd === undefined ? [] : [toReal(settings.cwd)];
    this.nestedGitDirs = [...this.runDirs, ...settings.addDirs].flatMap(listNestedGitDirs);
  }

  get trustedPath(): string {
    const open = [...this.runDirs, ...(this.top ? [this.top] : []), ...this.settings.addDirs];
    const isTrusted = (dir: string): boolean =>
      isAbsolute(dir) && !open.some((folder) => isWithin(folder, dir) || isWithin(folder, toReal(dir)));
    return (process.env.PATH ?? '').split(delimiter).filter(isTrusted).join(delimiter) || '/usr/bin:/bin';
  }

  /** Names more paths that no command may write. Those in the repository at `top` are protected in its checkouts too. */
  protect(paths: readonly string[], top = this.top): void {
    this.readOnly.push(...paths);
    this.top = top;
  }

  /** What is protected in the user's own folder. */
  listProtected(): string[] {
    return [
      ...this.readOnly,
      ...[...this.runDirs, ...(this.top ? [this.top] : [])].flatMap(listProjectSettings),
    ];
  }

  /** Starts an empty command, so that a sandbox that cannot work stops the run before its first call. */
  async test(): Promise<void> {
    // Without the tag, npm gives Node 20 an older release, which lacks some of the protection.
    requirePeer(() => require.resolve(LIBRARY), 'The sandbox', `${LIBRARY}@latest`);
    const { cwd } = this.settings;
    const command = { file: '/bin/sh', args: ['-c', ':'], cwd: cwd ?? '/', env: process.env };
    await lastValueFrom(runProcess({ ...command, needs: { isReadOnly: !cwd }, timeoutMs: 60_000 }));
  }

  confine(command: Command): Confined {
    const own = realpathSync(mkdtempSync(`${tempPrefix()}sandbox-`));
    const [temp, log, script, orderFile] = [`${own}/tmp`, `${own}/log`, `${own}/script`, `${own}/order.json`];
    mkdirSync(temp);
    const { rules, env, release } = toRules(this.grant(command, temp), command);
    // In a file, since the library would put it in one argument, which holds only 128 KiB.
    writeFileSync(script, toScript(command, env, rules.network.allowedDomains));
    const order: SandboxOrder = { rules, script, log, hasChannel: command.channel !== undefined };
    writeFileSync(orderFile, JSON.stringify(order));

    const outsideEnv = Object.entries(command.env).filter(([name]) => !SET_INSIDE.includes(name));
    let lines: string[] | undefined;
    const read = (kind: string): string[] =>
      (lines ?? []).flatMap((line) => (line.startsWith(kind) ? line.slice(kind.length).trim() : []));
    return {
      file: process.execPath,
      args: [join(__dirname, 'enterSandbox.js'), orderFile],
      // The library protects names in its directory with placeholders of its own, which git would see.
      cwd: own,
      env: { ...Object.fromEntries(outsideEnv), PATH: this.trustedPath, [STOP_LAST]: 'true' },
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
    const { top, readOnly, settings } = this;
    const { program, isReadOnly, addDirs = settings.addDirs, gitDirs = [], temps = [] } = needs;
    const checkout = findCheckout(cwd);
    // The whole folder or checkout, since a command could have turned a folder in it into a link to anywhere.
    const folder = toReal(checkout ?? (settings.cwd && isWithin(settings.cwd, cwd) ? settings.cwd : cwd));
    const isReal = (path: string): boolean => toReal(path) === path;
    const withCopy = (path: string): string[] =>
      checkout && top && isWithin(top, path) ? [path, join(folder, relative(top, path))] : [path];
    // Agents start in the run's directory, which may lie below the top, and read their settings there.
    const inside = this.runDirs.flatMap(withCopy).filter((path) => isWithin(folder, path));
    return {
      projects: isReadOnly ? [] : [...new Set([folder, ...inside, ...addDirs])].filter(isReal),
      gitDirs,
      nestedGitDirs: this.nestedGitDirs,
      temps: [temp, ...temps.map(toReal)],
      addDirs: addDirs.filter(isReal),
      readOnly: readOnly.flatMap(withCopy),
      ownCode: this.ownCode,
      hosts: settings.allowHosts,
      programs: [program ?? []].flat(),
    };
  }

  private reportBlocked(host: string): void {
    if (this.reportedHosts.has(host) || this.reportedHosts.size >= MAX_REPORTED_HOSTS) return;
    this.reportedHosts.add(host);
    const remedy = 'If the work needs that host, give it to --allow-host.';
    warn(`The sandbox blocked a connection to ${host.slice(0, 300)}. ${remedy}`);
  }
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
