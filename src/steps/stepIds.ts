// A step's id is made of the names of the scopes around it, so it is the same in every rerun. Ids are stored format.
import type { Scope } from '../scope/Scope';

/** Takes the id of the next step of this name in a scope, such as `Execution/T1/Coder#2`. */
export function takeStepId(scope: Scope, name: string): string {
  const id = peekStepId(scope, name);
  const { counts } = scope.get(namesIn);
  counts.set(name, (counts.get(name) ?? 0) + 1);
  return id;
}

/** The id that `takeStepId` would give now. */
export function peekStepId(scope: Scope, name: string): string {
  const { prefix, counts } = scope.get(namesIn);
  const count = counts.get(name);
  return prefix + name.replace(/[%/#]/g, encodeURIComponent) + (count ? `#${count + 1}` : '');
}

/** Numbers a scope now. Otherwise scopes of one name are numbered as their first steps start, which timing can change. */
export function numberScope(scope: Scope): void {
  scope.get(namesIn);
}

// Made on first use, so that a million tasks with no step cost no memory. A group with no name shares its parent's.
function namesIn({ parent, options }: Scope): { prefix: string; counts: Map<string, number> } {
  if (parent && options.kind === 'group' && !options.name) return parent.get(namesIn);
  return { prefix: parent ? `${takeStepId(parent, String(options.name))}/` : '', counts: new Map() };
}
