import { accessSync, closeSync, constants, openSync, readdirSync, readSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { codeOf, HarnessError, toError } from '../events/HarnessError';
import { forShell } from '../process/shellQuoted';
import type { AcpProgram } from './acp/AcpProgram';
import { parseCommand } from './acp/parseCommand';

const BUILT_INS = join(__dirname, 'agent-harnesses');
/** The built-ins that are not scripts, but commands that speak the Agent Client Protocol. */
const ACP_BUILT_INS = new Map([
  ['gemini', 'gemini --acp'],
  ['opencode', 'opencode acp'],
]);
const EXTENSION = /\.(sh|ya?ml)$/i;
const SAFE_NAME = /^[\p{L}\p{N}_][\p{L}\p{N}_.+@ -]*$/u;

export interface AgentHarnessFile {
  name: string;
  origin: 'project' | 'user' | 'built-in';
  /** The script. For a program that speaks the Agent Client Protocol, its command. */
  path: string;
}

/** The script, and the command that starts it. */
export type AgentScript = AgentHarnessFile & { file: string; args: string[] };

export type AgentHarness = AgentScript | (AgentHarnessFile & { acp: AcpProgram });

/** Looks in the project at `cwd`, then in the user's home, then among the built-ins. `acp:COMMAND` names a command. */
export function findAgentHarness(name: string, cwd: string, env = process.env): AgentHarness {
  const folders = searchFolders(cwd, env);

  // The name is only ever compared with what a folder lists, so it cannot lead out of one.
  for (const [origin, folder] of folders) {
    const entries = listFolder(folder);
    const path = join(folder, name);
    if (entries.includes(name)) return { name, origin, path, ...commandFor(path) };
    const misnamed = entries.find((entry) => entry.replace(EXTENSION, '') === name);
    if (!misnamed) continue;
    const found = join(folder, misnamed);
    if (/ml$/i.test(misnamed)) throw unsupportedYaml(found, path);
    throw invalid(found, `must have no extension. Rename it: mv ${forShell(found)} ${forShell(path)}`);
  }

  if (listFolder(BUILT_INS).includes(`${name}.sh`)) {
    // Run by sh, since packaging can lose the executable bit.
    const path = join(BUILT_INS, `${name}.sh`);
    return { name, origin: 'built-in', path, file: '/bin/sh', args: [path] };
  }
  const command = ACP_BUILT_INS.get(name) ?? /^acp:(.*)/s.exec(name)?.[1];
  if (command !== undefined) {
    // Loaded on first use, so that other agents do not pay for it at start-up.
    const { findAcpProgram } = require('./acp/findAcpProgram') as typeof import('./acp/findAcpProgram');
    return { name, origin: 'built-in', path: command, acp: findAcpProgram(parseCommand(command), cwd, env) };
  }

  const names = knownAgentHarnesses(cwd, env).map((known) => known.name);
  const remedy = SAFE_NAME.test(name)
    ? `To add it, write the script ${join(folders[0][1], name)}. If it speaks ACP, give its command instead, as in "acp:goose acp".`
    : 'Give a name, not a path.';
  throw new HarnessError(
    'AGENT_UNKNOWN',
    `No agent harness is called ${JSON.stringify(name)}. The known ones are: ${names.join(', ')}. ${remedy}`,
  );
}

/** Lists each name once, sorted, with the file that takes precedence. That file may be unable to run. */
export function knownAgentHarnesses(cwd: string, env = process.env): AgentHarnessFile[] {
  return [...searchFolders(cwd, env), ['built-in', BUILT_INS] as const]
    .flatMap(([origin, folder]) =>
      listFolder(folder)
        .filter((entry) => origin !== 'built-in' || entry.endsWith('.sh'))
        .map((entry) => ({ name: entry.replace(EXTENSION, ''), origin, path: join(folder, entry) })),
    )
    .concat([...ACP_BUILT_INS].map(([name, path]) => ({ name, origin: 'built-in', path })))
    .filter(({ name }, index, all) => all.findIndex((first) => first.name === name) === index)
    .sort((a, b) => (a.name < b.name ? -1 : 1));
}

function searchFolders(cwd: string, env: NodeJS.ProcessEnv): [['project', string], ['user', string]] {
  return [
    ['project', resolve(cwd, '.ko', 'agent-harnesses')],
    ['user', resolve(env.HOME || homedir(), '.config', 'knockout', 'agent-harnesses')],
  ];
}

function listFolder(folder: string): string[] {
  try {
    return readdirSync(folder).filter((entry) => !entry.startsWith('.'));
  } catch (cause) {
    if (codeOf(cause) === 'ENOENT' || codeOf(cause) === 'ENOTDIR') return [];
    const message = `The folder ${folder} cannot be read (${codeOf(cause)}). Check its permissions.`;
    throw new HarnessError('AGENT_HARNESS_INVALID', message, { cause });
  }
}

function commandFor(path: string): Pick<AgentScript, 'file' | 'args'> {
  const head = readHead(path);
  const hasShebang = head.startsWith('#!');
  const isShellText = !hasShebang && !head.includes('\0');

  if (/^(\xef\xbb\xbf|\xff\xfe|\xfe\xff)/.test(head)) {
    throw invalid(path, 'starts with a byte order mark. Save it as UTF-8 without one.');
  }
  if (isShellText && /^binary:\s/m.test(head)) throw unsupportedYaml(path, path);
  if ((hasShebang || isShellText) && head.includes('\r\n')) {
    throw invalid(path, `has CRLF line ends. Convert them to LF: perl -pi -e 's/\\r$//' ${forShell(path)}`);
  }
  try {
    accessSync(path, constants.X_OK);
  } catch {
    throw invalid(path, `is not executable. Run: chmod +x ${forShell(path)}`);
  }
  return isShellText ? { file: '/bin/sh', args: [path] } : { file: path, args: [] };
}

function readHead(path: string): string {
  let file: number | undefined;
  try {
    if (!statSync(path).isFile()) throw new Error('it is not a file');
    const head = Buffer.allocUnsafe(64 * 1024);
    return head.toString('latin1', 0, readSync((file = openSync(path, 'r')), head));
  } catch (error) {
    throw invalid(path, `cannot be read (${toError(error).message}). Put a script there, or remove it.`);
  } finally {
    if (file !== undefined) closeSync(file);
  }
}

function unsupportedYaml(yaml: string, script: string): HarnessError {
  const remedy = `Replace it with an executable shell script at ${script} that gives "$KO_PROMPT" to your agent.`;
  return invalid(yaml, `is in YAML, which is not supported. ${remedy}`);
}

function invalid(path: string, problem: string): HarnessError {
  return new HarnessError('AGENT_HARNESS_INVALID', `The agent harness ${path} ${problem}`);
}
