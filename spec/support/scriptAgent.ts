import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { write } from './folders';

/** Gives a project the agent harness `script`, whose Coder and Reviewer are these lines of shell. */
export function scriptAgent(
  dir,
  { coder = 'echo "$KO_TASK_ID" > "$KO_TASK_ID.txt"', reviewer = `echo '{"passed":true}'` } = {},
) {
  const path = '.ko/agent-harnesses/script';
  write(dir, { [path]: `#!/bin/sh\nif [ "$KO_AGENT" = Coder ]; then\n${coder}\nelse\n${reviewer}\nfi\n` });
  chmodSync(join(dir, path), 0o755);
  return dir;
}
