// A step's id is made of the names of the scopes around it, so it is the same in every rerun. Ids are stored format.
import type { Scope } from '../scope/Scope';
import { sourceRecordingKey } from './Recording';

/** The ids that have been given out directly in one scope. */
interface Names {
  prefix: string;
  counts: Map<string, number>;
  /** Ids that counting passes over, since the recording has them for something else. */
  skipped?: Set<string>;
}

/** Takes the id of the next step of this name in a scope, such as `Execution/T1/Coder#2`. */
export function takeStepId(scope: Scope, name: string): string {
  const names = scope.get(namesIn);
  const [id, number] = findNext(names, name);
  names.counts.set(name, number);
  return id;
}

/** The id that `takeStepId` would give now, or after `ahead` more steps of that name. */
export function peekStepId(scope: Scope, name: string, ahead = 0): string {
  return findNext(scope.get(namesIn), name, ahead)[0];
}

/** The id of the scope that a step lies in. */
export function parentId(stepId: string): string {
  return stepId.replace(/\/?[^/]*$/, '');
}

/** An id without its last number: what the steps of one name in one scope share. */
export function unnumbered(stepId: string): string {
  return stepId.replace(/#\d+$/, '');
}

/** For recorded steps in or below a scope that this run leaves out. The steps after them then keep their ids. */
export function skipStepIds(scope: Scope, ids: readonly string[]): void {
  const names = scope.get(namesIn);
  for (const id of ids.filter((id) => id.startsWith(names.prefix)))
    (names.skipped ??= new Set()).add(names.prefix + id.slice(names.prefix.length).split('/')[0]);
}

/**
 * Gives the phase of a called workflow its id. Such phases share a name, and can start in another order in a rerun, so each
 * takes the id that the recording has for its input. A resume gives a new input a new id, and so none of another's answers.
 */
export function identifyCalledWorkflow(phase: Scope, inputHash: string): string {
  const [parent, name] = [phase.parent as Scope, String(phase.options.name)];
  const recording = phase.run.get(sourceRecordingKey);
  const taken = phase.run.get(calledIds);
  let id = takeStepId(parent, name);
  const recorded = recording?.calledWorkflows.find(id, inputHash).find((other) => !taken.has(other));
  const isAnothers = (): boolean =>
    taken.has(id) || (recording?.mode === 'resume' && recording.calledWorkflows.has(id));
  if (recorded) id = recorded;
  else while (isAnothers()) id = takeStepId(parent, name);
  taken.add(id);
  phase.set(namesIn, { prefix: `${id}/`, counts: new Map() });
  return id;
}

const calledIds = (): Set<string> => new Set();

function findNext({ prefix, counts, skipped }: Names, name: string, ahead = 0): [id: string, number: number] {
  const stem = prefix + name.replace(/[%/#]/g, encodeURIComponent);
  for (let number = (counts.get(name) ?? 0) + 1 + ahead; ; number++) {
    const id = number > 1 ? `${stem}#${number}` : stem;
    if (!skipped?.has(id)) return [id, number];
  }
}

// Made on first use, so that a million tasks with no step cost no memory. A group with no name shares its parent's.
function namesIn({ parent, options }: Scope): Names {
  if (parent && options.kind === 'group' && !options.name) return parent.get(namesIn);
  return { prefix: parent ? `${takeStepId(parent, String(options.name))}/` : '', counts: new Map() };
}
