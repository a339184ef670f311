import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import which from 'which';
import { codeOf, toError } from '../events/HarnessError';
import { type AgentHarnessFile, findAgentHarness, knownAgentHarnesses } from './findAgentHarness';

export interface ListedAgentHarness extends AgentHarnessFile {
  /** `unknown`: the script can run, but does not show which program it needs. */
  status: 'ready' | 'missing' | 'invalid' | 'unknown';
  /** The path of its agent program. */
  program?: string;
  problem?: string;
}

/** Lists every name that `--agent` accepts in this folder. */
export function listAgentHarnesses(): ListedAgentHarness[] {
  const cwd = process.cwd();
  return knownAgentHarnesses(cwd).map((known) => {
    try {
      const found = findAgentHarness(known.name, cwd);
      const { name, origin, path } = found;
      if ('acp' in found) return { name, origin, path, status: 'ready', program: found.acp.file };
      return { name, origin, path, ...findProgram(guessPrograms(path)) };
    } catch (error) {
      const isMissing = ['AGENT_NOT_INSTALLED', 'PEER_MISSING'].includes(codeOf(error) ?? '');
      return { ...known, status: isMissing ? 'missing' : 'invalid', problem: toError(error).message };
    }
  });
}

function findProgram(programs: string[]): Pick<ListedAgentHarness, 'status' | 'program' | 'problem'> {
  if (programs.length === 0) return { status: 'unknown' };
  const program = programs.map((name) => which.sync(name, { nothrow: true })).find(Boolean);
  return program
    ? { status: 'ready', program: resolve(program) }
    : { status: 'missing', problem: `${programs.join(' or ')} is not on your PATH` };
}

const COMMAND_LOOKUP = /\bcommand -v ([\w./-]+)/g;
const HERE_DOCUMENT = /<<-? *['"]?(\w+)['"]?(.*)\n([^]*?)^\t*\1$/gm;
const QUOTED = /"(?:\\[^]|[^"\\])*"|'[^']*'/g;
/** Words that can precede a program's name. */
const PREFIX = /^(if|then|else|do|exec|env|command|nice|nohup|timeout|[!{]|\w+=.*|-.*|\d+[smh]?|)$/;
/** Commands that only pass a prompt on to the agent. */
const PLUMBING = /^(echo|printf|test|set|case|for|export|local|eval|cat|cp|tee|sed|awk|tr|grep|head|wc|jq)$/;

/**
 * Guesses the programs of which an agent harness needs one: those that it starts with `exec` or the prompt,
 * or else those that it looks for with `command -v`. The script is never run, since that could cost money.
 */
export function guessPrograms(script: string): string[] {
  const source = readFileSync(script, 'latin1');
  if (source.includes('\0') || /^#!(?!.*sh\b)/.test(source)) return [];
  const code = source.replace(/(?<!\S)#.*/g, '').replaceAll('\\\n', ' ');
  const lookedFor = [...code.matchAll(COMMAND_LOOKUP)].map(([, name = '']) => name);
  const started = findStartedPrograms(code);
  return [...new Set(started.length > 0 ? started : lookedFor)];
}

function findStartedPrograms(code: string): string[] {
  const toPlaceholder = (text: string): string => (text.includes('KO_PROMPT') ? '$KO_PROMPT' : '$text');
  return code
    .replace(HERE_DOCUMENT, (_, __, rest: string, text: string) => `${toPlaceholder(text)}${rest}`)
    .replace(QUOTED, toPlaceholder)
    .split(/[\n;]|&&|\|\|/)
    .filter((pipeline) => /\bexec |KO_PROMPT/.test(pipeline))
    .flatMap((pipeline) => {
      const names = pipeline
        .split('|')
        .map((command) => command.split(/\s/).find((word) => !PREFIX.test(word)));
      return names.find((name) => !PLUMBING.test(name ?? '')) ?? [];
    })
    .filter((name) => /^[\w./-]+$/.test(name) && !code.includes(`${name}()`));
}
