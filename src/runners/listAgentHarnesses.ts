import { resolve } from 'node:path';
import which from 'which';
import { toError } from '../events/HarnessError';
import { type AgentHarness, findAgentHarness, knownAgentHarnesses } from './findAgentHarness';
import { programsOf } from './programsOf';

/** An agent harness, and whether it can start. */
export interface ListedAgentHarness extends Pick<AgentHarness, 'name' | 'origin' | 'path'> {
  /** `unknown`: the script can run, but does not show which program it needs. */
  status: 'ready' | 'missing' | 'invalid' | 'unknown';
  /** Where its program is. */
  program?: string;
  problem?: string;
}

/** Every name that can be given in this folder, with the script that it stands for. */
export function listAgentHarnesses(): ListedAgentHarness[] {
  const cwd = process.cwd();
  return knownAgentHarnesses(cwd).map((known) => {
    try {
      const { name, origin, path } = findAgentHarness(known.name, cwd);
      return { name, origin, path, ...findProgram(programsOf(path)) };
    } catch (error) {
      return { ...known, status: 'invalid', problem: toError(error).message };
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
