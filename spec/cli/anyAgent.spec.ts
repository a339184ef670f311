import { join } from 'node:path';
import { install, PROJECT } from '../runners/scripts';
import { exec, harness, read, SAMPLE } from '../support/exec';
import { folder, repository } from '../support/folders';
import { claudeEnv, codexEnv, describeWith } from '../support/programs';
import { forCodex } from '../support/responsesApi';
import { sampleScript } from '../support/sampleScript';
import { startStandInModel } from '../support/standInModel';

async function expectSampleDone(cwd, agent, script, envOf) {
  const model = await startStandInModel(script);
  const env = envOf(model.url, folder());
  const run = await harness(cwd, ['run', 'tasks.md', '--agent', agent], env).finally(model.close);
  expect(run).toMatchObject({ status: 0 });
  expect(read(cwd, 'tasks.md')).toBe(SAMPLE['tasks.md'].replaceAll('[ ]', '[x]'));
  expect((await exec(process.execPath, ['--test'], { cwd })).stdout).toMatch(/pass 5/);
  return run.stdout;
}

describeWith('codex')('harness run --agent codex', () => {
  it('does the sample project through the real Codex', async () => {
    const stdout = await expectSampleDone(repository(SAMPLE), 'codex', forCodex(sampleScript()), codexEnv);
    expect(stdout).toContain(`I'm editing ${join('src', 'parse.js')}`);
  }, 300_000);
});

describeWith('claude')("harness run --agent, with a user's script", () => {
  it('does the sample project through five lines of shell that print plain text', async () => {
    const script = `#!/bin/sh
set -e
args="-p --permission-mode acceptEdits"
if [ -n "$KO_MODEL" ]; then args="$args --model $KO_MODEL"; fi
echo "$KO_PROMPT" | claude $args --append-system-prompt "$KO_SYSTEM_PROMPT"
`;
    const cwd = install(repository(SAMPLE), `${PROJECT}/mine`, script);
    await expectSampleDone(cwd, 'mine', sampleScript(), claudeEnv);
  }, 300_000);
});
