import { last, type Observable } from 'rxjs';
import { runPhase } from '../operators/phase';
import { fromBody } from '../scope/body';
import type { Scope } from '../scope/Scope';
import { shortHash } from '../steps/shortHash';
import { identifyCalledWorkflow } from '../steps/stepIds';
import { createContext } from './Context';
import type { Setup } from './Harness';
import { validateOptions } from './optionRules';
import { resolveAgents } from './resolveAgents';

/** Runs a called workflow. Of its options, only those that shape the phase and its agents apply. */
export function runAsPhase({
  options,
  agents,
  state,
  input,
  body,
}: Setup<object, unknown, unknown>): Observable<unknown> {
  validateOptions(options);
  const inputHash = shortHash(input);
  const describe = (phase: Scope): object => ({
    callId: identifyCalledWorkflow(phase, inputHash),
    inputHash,
  });
  const body$ = fromBody((phase) =>
    body(createContext(phase, resolveAgents(phase.run, agents, options), state), input),
  );
  return runPhase(undefined, { name: String(options.name), cwd: options.cwd, describe }, body$).pipe(
    last(null, undefined),
  );
}
