import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { outputOfSync } from './spawn';

/** A process that is running. A zombie is not. */
export interface RunningProcess {
  pid: number;
  parent: number;
  group: number;
  /** With `pid`, tells it from a later process that is given the same number. */
  started: string;
  /** Its variables, as `NAME=value` between NULs or spaces. Empty when they are not ours to read. */
  environment: string;
}

let procfs: boolean | undefined;
const hasProcfs = (): boolean => (procfs ??= existsSync('/proc/self/environ'));

/** The ids now in use, where the system gives them cheaply. */
export function listPids(): string[] {
  return hasProcfs() ? readdirSync('/proc').filter((name) => /^\d/.test(name)) : [];
}

/** The running processes. Those in `skip` may be left out, which saves reading about them. */
export function listProcesses(skip?: ReadonlySet<string>): RunningProcess[] {
  if (!hasProcfs()) return listByPs();
  return listPids().flatMap((pid) => (skip?.has(pid) ? [] : describe(pid)));
}

function describe(pid: string): RunningProcess[] {
  const stat = read(`/proc/${pid}/stat`);
  // The name comes first, in brackets, and may itself hold spaces and brackets.
  const [state, parent, group, ...rest] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  if (!state || state === 'Z' || state === 'X') return [];
  const environment = read(`/proc/${pid}/environ`);
  return [{ pid: +pid, parent: Number(parent), group: Number(group), started: rest[16] ?? '', environment }];
}

function read(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}

/** The same from `ps`, for macOS and other systems with no /proc. */
export function listByPs(): RunningProcess[] {
  const columns = ['pid', 'ppid', 'pgid', 'stat', 'lstart', 'command'].flatMap((name) => ['-o', `${name}=`]);
  let table: string;
  try {
    table = outputOfSync('/bin/ps', ['axeww', ...columns], { LC_ALL: 'C' });
  } catch {
    // A sandbox may forbid ps. A tree's own process group is signalled all the same.
    return [];
  }
  return [...table.matchAll(/^ *(\d+) +(\d+) +(\d+) +[^Z ]\S* +((?:\S+ +){4}\d{4}) (.*)$/gm)].map(
    ([, pid, parent, group, started = '', environment = '']) => ({
      pid: Number(pid),
      parent: Number(parent),
      group: Number(group),
      started,
      environment,
    }),
  );
}

/** Names a living process, in a form that fits a file name. A later one with the same pid is named otherwise. */
export function processIdentity(pid = process.pid): string | undefined {
  const found = listProcesses().find((one) => one.pid === pid);
  return found && `${pid}-${found.started.replace(/\W/g, '')}`;
}

export function isAlive(identity: string): boolean {
  return processIdentity(parseInt(identity, 10)) === identity;
}
