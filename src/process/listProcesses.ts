import { existsSync, readdirSync } from 'node:fs';
import { readOrEmpty } from './paths';
import { runSync } from './spawn';

/** A process that is running. A zombie is not. */
export interface RunningProcess {
  pid: number;
  parent: number;
  group: number;
  /** The start time, which distinguishes the process from a later one with the same pid. */
  started: string;
  /** Its variables, as `NAME=value` between NULs or spaces. Empty when they are not ours to read. */
  environment: string;
}

const HAS_PROCFS = existsSync('/proc/self/environ');

/** The ids now in use, where the system gives them cheaply. */
export function listPids(): string[] {
  return HAS_PROCFS ? readdirSync('/proc').filter((name) => /^\d/.test(name)) : [];
}

/** The running processes. Those in `skip` may be left out, which saves reading about them. */
export function listProcesses(skip?: ReadonlySet<string>): RunningProcess[] {
  if (!HAS_PROCFS) return listByPs();
  return listPids().flatMap((pid) => (skip?.has(pid) ? [] : readProcess(pid)));
}

function readProcess(pid: string): RunningProcess[] {
  const stat = readOrEmpty(`/proc/${pid}/stat`);
  // The name comes first, in brackets, and may itself hold spaces and brackets.
  const [state, parent, group, ...rest] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  if (!state || state === 'Z' || state === 'X') return [];
  const environment = readOrEmpty(`/proc/${pid}/environ`);
  return [{ pid: +pid, parent: Number(parent), group: Number(group), started: rest[16] ?? '', environment }];
}

/** Lists processes with `ps`, for macOS and other systems with no /proc. */
export function listByPs(): RunningProcess[] {
  const columns = ['pid', 'ppid', 'pgid', 'stat', 'lstart', 'command'].flatMap((name) => ['-o', `${name}=`]);
  let table: string;
  try {
    table = runSync('/bin/ps', ['axeww', ...columns], { LC_ALL: 'C' });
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

/** Identifies a running process by its pid and start time, in a form that fits a file name. */
export function processIdentity(pid = process.pid): string | undefined {
  const found = listProcesses().find((one) => one.pid === pid);
  return found && `${pid}-${found.started.replace(/\W/g, '')}`;
}

export function isAlive(identity: string): boolean {
  return processIdentity(parseInt(identity, 10)) === identity;
}
