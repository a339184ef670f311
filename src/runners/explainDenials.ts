import { homedir } from 'node:os';
import { basename, dirname, resolve } from 'node:path';
import type { Denial } from '../events/RunnerEvent';
import { isFolder, isWithin, tempPrefix } from '../process/paths';
import { forShell } from '../process/shellQuoted';
import { currentScope } from '../scope/Scope';
import { enclosingWorktreeKey } from '../steps/files';
import type { RawDenial } from './decoders/Decoder';
import { type AgentRequest, mayEdit } from './Runner';

const MAX_DENIALS = 20;
// Only for the advice: the tools that each access grants are in agent-harnesses/claude.sh.
const READ_TOOLS = /^(Read|Glob|Grep)$/;
const WRITE_TOOLS = /^(Write|Edit|MultiEdit|NotebookEdit)$/;

/** The part of a command that says what it does: `npm test`, `npm run lint`, `python -m pytest`, `git -C api push`. */
const COMMAND_NAME =
  /^(\w+=[\w.:/-]* )*[\w./-]+( (run|exec|-m) [\w:.-]+| [a-z][\w:-]*|( -[\w.:/=-]+)( [\w.:/=-]+)*)?(?= |$)/;
/** Claude Code ignores these prefixes, and a rule for one of them would allow any command. */
export const WRAPPERS = /^((timeout \d\w*|time|nice|nohup) +)+/;
/** Commands that no rule can allow, short of a rule that allows every command. */
const NO_RULE_FITS =
  /\$\(|`|(^|[;&|] *)((ba|z|da)?sh -|(for|while|if|env|eval|sudo|xargs|timeout -\S*) )|\bcd .*\bgit /;

/** Adds advice to each denied tool use, and drops the repeats. */
export function explainDenials(rawDenials: readonly RawDenial[], request: AgentRequest): Denial[] {
  const denials = new Map<string, Denial>();
  for (const denial of rawDenials) {
    const { tool, command, path } = denial;
    const [advice, target] = [adviceFor(denial, request), command ?? path];
    if (!denials.has(tool + advice)) denials.set(tool + advice, { tool, ...(target && { target }), advice });
  }
  return [...denials.values()].slice(0, MAX_DENIALS);
}

function adviceFor({ tool, cause, path, command }: RawDenial, request: AgentRequest): string {
  if (request.access === 'none') return 'This call has no tools, and no flag gives it any.';
  if (cause === 'rule') return 'One of your own rules or hooks refuses that, and no flag overrides it.';
  if (cause === 'always')
    return "The program can only allow that for good, which a run never does. Allow it in the program's settings.";
  if (!mayEdit(request) && !READ_TOOLS.test(tool))
    return 'This call may only read, and no flag changes that.';
  if (cause === 'protected')
    return 'That path is protected, whatever tools are allowed. Make the change yourself, or use --allow-all.';
  if (cause === 'sandbox')
    return 'The sandbox refuses that. Open a folder outside the project with --add-dir DIR, or lift it with --allow-all.';
  if (cause === 'approval')
    return "It needs approval, and this program takes no list of tools. Allow it in the program's settings, or use --allow-all.";

  const isFileTool = READ_TOOLS.test(tool) || WRITE_TOOLS.test(tool);
  if (!isFileTool && tool !== 'Bash')
    return `Allow it with --allowed-tools ${quoteArgument(tool)}, or --allow-all.`;
  const file = resolve(request.cwd, path?.replace(/^~(?=\/|$)/, homedir) ?? '');
  if (![request.cwd, ...(request.addDirs ?? [])].some((dir) => isWithin(dir, file)))
    return adviceForOutside(file);
  // Allowing a file tool would allow it on the whole disk.
  if (isFileTool)
    return 'The path is protected, leads outside the project, or needs approval by your settings. Do that part yourself.';
  const rules = bashRulesFor(command ?? '').filter((rule) => !request.allowedTools?.includes(rule));
  return rules.length > 0
    ? `Allow it with --allowed-tools "${rules.join(',')}", or --allow-all.`
    : 'No rule such as "Bash(npm test *)" fits that command. --allowed-tools Bash allows every command.';
}

function adviceForOutside(file: string): string {
  const scope = currentScope();
  if (scope?.get(enclosingWorktreeKey) && isWithin(scope.run.cwd, file))
    return 'That is your own folder, and the task works in a worktree. Have the task name it by a relative path.';
  if (file.includes(`/${basename(tempPrefix())}worktree-`))
    return 'That leads out of the worktree. Have the task name it by its absolute path, and open its folder with --add-dir.';
  const folder = isFolder(file) ? file : dirname(file);
  if (isWithin(folder, homedir()))
    return `That is outside the project, and --add-dir would have to open all of ${folder}. Do that part yourself.`;
  const remedy = isFolder(folder) ? 'Let agents' : 'Make the folder, and let agents';
  return `That is outside the project. ${remedy} read and write there with --add-dir ${quoteArgument(folder)}`;
}

/** A rule for each command in a line of shell. Without its `*`, a rule allows no arguments. */
function bashRulesFor(line: string): string[] {
  const [firstLine = ''] = line
    .trim()
    .replace(/'[^']*'|"[^"$`]*"/g, '""')
    .split('\n');
  if (NO_RULE_FITS.test(firstLine)) return [];
  const names = firstLine
    .split(/&&|[;|]/)
    .flatMap(
      (command) =>
        COMMAND_NAME.exec(command.trim().replace(WRAPPERS, ''))?.[0].replace(/ --( .*)?$/, '') ?? [],
    )
    .filter((name) => !/^cd\b/.test(name));
  return [...new Set(names)].slice(0, 4).map((name) => `Bash(${name} *)`);
}

/** Quotes text that an agent chose, since the user will paste the advice into a shell. */
function quoteArgument(text: string): string {
  return forShell(text.replaceAll('\0', ''));
}
