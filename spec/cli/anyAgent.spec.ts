import { join } from 'node:path';
import { INIT, install, prints, PROJECT, result, says } from '../runners/scripts';
import { CLI, exec, harness, read, SAMPLE } from '../support/exec';
import { folder, repository, write } from '../support/folders';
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

describe('harness run, with an agent that misbehaves', () => {
  const TASKS = '- [ ] T1 one\n- [ ] T2 two\n';
  const RUN = ['run', 'tasks.md', '--agent', 'mine', '--no-review'];
  const project = (body) => install(folder({ 'tasks.md': TASKS }), `${PROJECT}/mine`, `#!/bin/sh\n${body}\n`);

  it.each([
    ['--timeout', 'AGENT_TIMEOUT'],
    ['--idle-timeout', 'AGENT_IDLE'],
  ])('ends a call at %s', async (flag, code) => {
    const cwd = project('exec sleep 300');
    const { status, stdout } = await harness(cwd, [...RUN, flag, '1s', '--retries', '0', '--json']);
    expect([status, stdout, read(cwd, 'tasks.md')]).toEqual([1, expect.stringContaining(code), TASKS]);
  });

  it('does not try again after a login failure', async () => {
    const cwd = project('echo call >> calls; echo "Not logged in" >&2; exit 1');
    const { status, stderr } = await harness(cwd, [...RUN, '--keep-going']);
    expect([status, stderr, read(cwd, 'calls')]).toEqual([1, expect.stringContaining('Log in'), 'call\n']);
  });

  it.each([
    ['plain text', `yes '${'word '.repeat(20)}' | head -c 500000000`],
    ['blank lines', `yes '' | head -c 500000000`],
    [
      'structured output',
      `${prints(INIT)}\nyes '${JSON.stringify(says('word '.repeat(2000)))}' | head -c 500000000\necho\n${prints(result())}`,
    ],
  ])('holds less than half of 500 MB of %s in memory', async (_, body) => {
    const cwd = project(body);
    write(cwd, { 'peak.js': `process.on('exit', () => console.error(process.resourceUsage().maxRSS))` });
    const args = ['--require', './peak.js', CLI, ...RUN, '--limit', '1'];
    // Through a shell, since a direct child starts out with the peak of this process.
    const { status, stderr } = await exec('sh', ['-c', '"$@"; exit', 'sh', process.execPath, ...args], {
      cwd,
    });
    expect(status).toBe(0);
    expect(parseInt(stderr)).toBeLessThan(250_000);
  });
});
