import { toError } from '../events/HarnessError';
import { type AgentHarness, findAgentHarness, knownAgentHarnesses } from './findAgentHarness';
import { programsOf, which } from './programsOf';

/** An agent harness, and whether it can start. */
export interface ListedAgentHarness extends Pick<AgentHarness, 'name' | 'origin' | 'path'> {
  /** `unknown`: the script can run, but does not show which program it needs. */
  status: 'ready' | 'missing' | 'invalid' | 'unknown';
  /** Where its program is. */
  program?: string;
  problem?: string;
}

/** Every name that can be given in `cwd`, with the script that it stands for. */
export function listAgentHarnesses(cwd: string, env = process.env): ListedAgentHarness[] {
  return knownAgentHarnesses(cwd, env).map((known) => {
    try {
      const { name, origin, path } = findAgentHarness(known.name, cwd, env);
      return { name, origin, path, ...check(programsOf(path), cwd, env) };
    } catch (error) {
      return { ...known, status: 'invalid', problem: toError(error).message };
    }
  });
}

function check(
  programs: string[],
  cwd: string,
  env: NodeJS.ProcessEnv,
): Pick<ListedAgentHarness, 'status' | 'program' | 'problem'> {
  if (programs.length === 0) return { status: 'unknown' };
  const program = programs.map((name) => which(name, cwd, env)).find(Boolean);
  return program
    ? { status: 'ready', program }
    : { status: 'missing', problem: `${programs.join(' or ')} is not on your PATH` };
}
