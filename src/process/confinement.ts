// How a run's sandbox reaches the commands that it starts. `sandbox/` is loaded only for a run that has one.
import type { Run } from '../scope/Run';
import { currentScope } from '../scope/Scope';

/** What a command needs in a sandbox. By default it writes to its folder or checkout, and to the run's `addDirs`. */
export interface Needs {
  /** The agent program that it runs, or each that it may run. It then gets that program's API and state. */
  program?: string | readonly string[];
  isReadOnly?: boolean;
  addDirs?: readonly string[];
  /** For a commit: the git directories, which may lie outside its folder. */
  gitDirs?: readonly string[];
  /** More temporary folders to write in. */
  temps?: readonly string[];
}

/** How a program is started. */
export interface Start {
  file: string;
  args?: readonly string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
}

/** What to start in place of a command. */
export interface Confined extends Start {
  /** Call it once the command has gone. */
  release(): void;
  /** After `release`, throws if the sandbox itself failed. */
  assertStarted(stderr: string): void;
}

export interface Confinement {
  /** The PATH for what runs outside: without the folders in which a confined command could put a program. */
  readonly trustedPath: string;
  confine(command: Start & { needs?: Needs; channel?: unknown }): Confined;
}

const confinementKey = ({ outerScope }: Run): Confinement | undefined => outerScope?.run.get(confinementKey);

/** Those of the runs that have not ended. */
const inForce = new Set<Confinement>();

/** Confines each command that this run starts from now on, or that a run inside it starts. */
export function confineRun(run: Run, confinement: Confinement): void {
  run.set(confinementKey, confinement);
  inForce.add(confinement);
  run.onClose(() => inForce.delete(confinement));
}

/** A runner that is called from an outside Subject has lost its scope, and must not escape by that. */
export function currentConfinement(): Confinement | undefined {
  const scope = currentScope();
  return scope ? scope.run.get(confinementKey) : [...inForce].at(-1);
}
