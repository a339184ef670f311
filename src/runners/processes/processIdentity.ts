import { listProcesses } from './listProcesses';

/** Names a living process, in a form that fits a file name. A later one with the same pid is named otherwise. */
export function processIdentity(pid = process.pid): string | undefined {
  const found = listProcesses().find((one) => one.pid === pid);
  return found && `${pid}-${found.started.replace(/\W/g, '')}`;
}

export function isAlive(identity: string): boolean {
  return processIdentity(parseInt(identity, 10)) === identity;
}
