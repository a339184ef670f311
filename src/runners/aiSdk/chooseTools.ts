import { HarnessError } from '../../events/HarnessError';
import type { Access } from '../../events/RunnerEvent';
import { status } from '../../scope/publish';
import { type AgentRequest, mayEdit } from '../Runner';
import type { ToolSet } from './sdk';

const RANK: Record<Access, number> = { none: 0, read: 1, edit: 2, all: 3 };

const FILES = '(text|multiple)?(files?|dirs?|director(y|ies)|folders?)';

// The SDK does not say what a tool does. Each pattern matches a whole name, so `readAndDeleteFile` matches none.
const USUAL_NAMES: [Access, RegExp][] = [
  ['read', new RegExp(`^(read|grep|glob|ls|cat|(read|view|get|list|find|search|grep)${FILES})$`)],
  [
    'edit',
    new RegExp(`^(write|edit|applypatch|strreplace.*|(write|edit|create|save|update|patch)${FILES})$`),
  ],
  ['all', /^(bash|shell|exec|terminal|(run|exec|execute)(bash|shell|(shell)?command))$/],
];

/** The tools that a call's access allows. Refuses a call that would have no tool for the access that it needs. */
export function chooseTools(
  request: AgentRequest,
  tools: ToolSet,
  toolAccess: Readonly<Record<string, Access>> = {},
): ToolSet {
  const { agent, access, allowedTools = [] } = request;
  const accessOf = (name: string): Access | undefined =>
    Object.hasOwn(toolAccess, name) ? toolAccess[name] : guessAccess(name);
  const names = Object.keys(tools);
  // An unknown tool may write, so a call that only reads does not get it. Nor does it count as a way to the files.
  const allowed = names.filter(
    (name) => RANK[accessOf(name) ?? 'edit'] <= RANK[access] || allowedTools.includes(name),
  );
  const unknown = names.filter((name) => !accessOf(name));
  const needed = mayEdit(request) ? 'edit' : 'read';
  const hint = `Say what each does to files, as in toolAccess: { ${unknown[0]}: 'read' }.`;

  if (!allowed.some((name) => RANK[accessOf(name) ?? 'none'] >= RANK[needed])) {
    const remedy =
      needed === 'edit'
        ? 'Give it a tool that writes files, such as writeFile, or give this agent another runner.'
        : "Give it { tools: readOnlyTools }, or ask with { access: 'none' } if the prompt holds all that is needed.";
    const note = unknown.length > 0 ? ` It cannot tell what these do: ${unknown.join(', ')}. ${hint}` : '';
    const message = `The ${agent}'s call needs to ${needed} files, and aiSdkRunner() has no tool for that. ${remedy}${note}`;
    throw new HarnessError('INVALID_USAGE', message);
  }
  const withheld = unknown.filter((name) => !allowed.includes(name));
  if (withheld.length > 0)
    status(`The ${agent} may only read, so it lacks tools that might write: ${withheld.join(', ')}. ${hint}`);
  return Object.fromEntries(Object.entries(tools).filter(([name]) => allowed.includes(name)));
}

function guessAccess(name: string): Access | undefined {
  const letters = name.toLowerCase().replace(/[_-]/g, '');
  return USUAL_NAMES.find(([, pattern]) => pattern.test(letters))?.[0];
}
