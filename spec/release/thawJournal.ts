import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { bareEnv } from '../support/exec';
import { folder, write } from '../support/folders';

/** Copies a fixture's frozen runs into a project, and returns an environment with the agent that began them. */
export function thawJournal(fixture, cwd) {
  cpSync(join(fixture, 'runs'), join(cwd, '.harness/runs'), { recursive: true });
  write(cwd, { '.harness/runs/.gitignore': '*\n' });
  const env = bareEnv({ OUT: folder() });
  cpSync(join(__dirname, 'fixtures/v1/agent'), join(env.HOME, '.config/knockout/agent-harnesses/script'));
  return env;
}
