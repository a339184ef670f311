import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { bareEnv, CLI, exec, read, ROOT } from '../support/exec';
import { folder } from '../support/folders';
import { tokensOf } from './pages';

it("the manual's agent harness tells an agent all that it needs to pass a review", async () => {
  const script = tokensOf(read(ROOT, 'docs/agent-harnesses.md')).find(({ info }) => info === 'sh').content;
  const programs = {
    '.ko/agent-harnesses/mine': script,
    // Like a model, it knows the form of a verdict only from what it is told.
    'bin/my-agent': `#!/bin/sh\nif grep -q '"passed"'; then echo '{"passed":true}'; fi\n`,
  };
  const cwd = folder({ ...programs, 'tasks.md': '- [ ] T1 one\n' });
  for (const path of Object.keys(programs)) chmodSync(join(cwd, path), 0o755);
  const env = bareEnv();
  env.PATH += `:${cwd}/bin`;

  await exec(process.execPath, [CLI, 'run', 'tasks.md', '--agent', 'mine'], { cwd, env });
  expect(read(cwd, 'tasks.md')).toBe('- [x] T1 one\n');
});
