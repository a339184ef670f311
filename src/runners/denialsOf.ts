import { statSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, resolve } from 'node:path';
import { pathWithin } from '../events/pathWithin';
import type { Denial } from '../events/RunnerEvent';
import { currentScope } from '../events/Scope';
import { shellQuoted } from '../events/shellQuoted';
import type { Refusal } from './decoders/Decoder';
import { type AgentRequest, mayEdit } from './Runner';

const MAX_DENIALS = 20;
const READERS = /^(Read|Glob|Grep)$/;
const WRITERS = /^(Write|Edit|MultiEdit|NotebookEdit)$/;

/** A program, and its subcommand where it has one: `npm test`, `npm run lint`, `python -m pytest`. */
const COMMAND_NAME = /^[\w./-]+(?: (?:run|exec|-m) [\w:.-]+| [a-z][\w:-]*)?(?= |$)/;

/** What a call was denied, each time with the advice that fits. */
export function denialsOf(refusals: readonly Refusal[], request: AgentRequest): Denial[] {
  const denials = new Map<string, Denial>();
  for (const refusal of refusals) {
    const { tool, command, path } = refusal;
    const [advice, target] = [adviceFor(refusal, request), command ?? path];
    if (!denials.has(tool + advice)) denials.set(tool + advice, { tool, ...(target && { target }), advice });
  }
  return [...denials.values()].slice(0, MAX_DENIALS);
}

function adviceFor({ tool, cause, path, command }: Refusal, request: AgentRequest): string {
  if (request.access === 'none') return 'This call has no tools, and no flag gives it any.';
  if (cause === 'rule') return 'One of your own rules or hooks refuses that, and no flag overrides it.';
  if (!mayEdit(request) && !READERS.test(tool)) return 'This call may only read, and no flag changes that.';
  if (cause === 'protected')
    return 'That path is protected, whatever tools are allowed. Make the change yourself, or use --allow-all.';
  if (cause === 'sandbox')
    return 'The sandbox refuses that. Open a folder outside the project with --add-dir DIR, or lift it with --allow-all.';
  if (cause === 'approval')
    return "It needs approval, and this program takes no list of tools. Allow it in the program's settings, or use --allow-all.";

  const file = resolve(request.cwd, path?.replace(/^~(?=\/|$)/, homedir) ?? '');
  if (![request.cwd, ...(request.addDirs ?? [])].some((dir) => isWithin(dir, file)))
    return adviceForOutside(file);
  // To allow one of these would allow it on the whole disk.
  if (READERS.test(tool) || WRITERS.test(tool))
    return 'The path is protected, leads outside the project, or needs approval by your settings. Do that part yourself.';
  const rules = tool === 'Bash' ? `"${bashRulesFor(command ?? '').join(',')}"` : asArgument(tool);
  return `Allow it with --allowed-tools ${rules}, or --allow-all.`;
}

function adviceForOutside(file: string): string {
  const scope = currentScope();
  if (scope?.worktree && isWithin(scope.run.cwd, file))
    return 'That is your own folder, and the task works in a worktree. Have the task name it by a relative path.';
  const folder = isFolder(file) ? file : dirname(file);
  if (isWithin(folder, homedir()))
    return `That is outside the project, and --add-dir would have to open all of ${folder}. Do that part yourself.`;
  const remedy = isFolder(folder) ? 'Allow it' : 'Make the folder, and allow it';
  return `That is outside the project. ${remedy} with --add-dir ${asArgument(folder)}`;
}

/** A rule for each command in a line of shell. Without its `*`, a rule allows no arguments. */
function bashRulesFor(line: string): string[] {
  const [firstLine = ''] = line
    .trim()
    .replace(/'[^']*'|"[^"]*"/g, '""')
    .split('\n');
  const names = firstLine
    .split(/&&|[;|]/)
    .flatMap((command) => COMMAND_NAME.exec(command.trim().replace(/^(\w+=\S* +)+/, ''))?.[0] ?? [])
    .filter((name) => !/^cd\b/.test(name));
  return [...new Set(names.length > 0 ? names : ['COMMAND'])].slice(0, 4).map((name) => `Bash(${name} *)`);
}

/** The advice gets pasted into a shell, and an agent chose these words. */
function asArgument(text: string): string {
  return /^[\w./-]+$/.test(text) ? text : shellQuoted(text.replaceAll('\0', ''));
}

function isWithin(dir: string, path: string): boolean {
  return pathWithin(dir, path) !== undefined;
}

function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}
