import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { geminiTools, opencodeTools } from '../runners/acp/tools';
import { bareEnv, exec, filesOf, read, SAMPLE } from '../support/exec';
import { folder, git, repository, write } from '../support/folders';
import { installed } from '../support/installed';
import { claudeEnv, codexEnv, describeWith, geminiEnv, opencodeEnv } from '../support/programs';
import { shell } from '../support/responsesApi';
import { sampleScript, solutionOf } from '../support/sampleScript';
import { scriptAgent } from '../support/scriptAgent';
import { startStandInModel, uses } from '../support/standInModel';

const PROGRAMS = ['claude', 'codex', 'gemini', 'opencode', 'bwrap', 'socat', 'rg'];
const TASK = { 'tasks.md': '- [ ] T1 Add the page\n' };
const commandOf = (project) => join(project, 'node_modules/.bin/harness');

it('says how to install the library, and starts no agent without it', async () => {
  const cwd = scriptAgent(repository(TASK));
  const args = ['run', 'tasks.md', '--agent', 'script', '--sandbox'];
  expect(await exec(commandOf(await installed()), args, { cwd })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('npm install @anthropic-ai/sandbox-runtime@latest'),
  });
  expect(existsSync(join(cwd, 'T1.txt'))).toBe(false);
});

describeWith(...PROGRAMS)('--sandbox, from the installed package', () => {
  let project;
  beforeAll(
    async () =>
      (project = await installed('@anthropic-ai/sandbox-runtime@latest', '@agentclientprotocol/sdk')),
    300_000,
  );

  it('lets Claude Code finish the sample list with --parallel, --commit and --check', async () => {
    const [cwd, model] = [repository(SAMPLE), await startStandInModel(sampleScript({ stumble: false }))];
    const args = ['run', 'tasks.md', '--sandbox', '--parallel', '3', '--commit', '--check', 'npm test'];
    const env = claudeEnv(model.url, folder());
    const ended = await exec(commandOf(project), args, { cwd, env }).finally(model.close);

    expect(ended).toMatchObject({ status: 0, stderr: '', stdout: expect.not.stringContaining('blocked') });
    const solutions = ['T001', 'T002', 'T003', 'T004', 'T005'].map((id) => solutionOf(id));
    const ticked = { 'tasks.md': SAMPLE['tasks.md'].replaceAll('[ ]', '[x]') };
    expect(filesOf(cwd)).toEqual(Object.assign({}, SAMPLE, ...solutions, ticked));
    expect([git(cwd, 'rev-list', '--count', 'HEAD'), git(cwd, 'status', '--porcelain')]).toEqual(['6\n', '']);
  });

  it.each([
    [
      'claude',
      claudeEnv,
      (command) => ({ name: 'Bash', input: { command } }),
      ['--allowed-tools', 'Bash,mcp__docs'],
    ],
    ['codex', codexEnv, shell, []],
    ['gemini', geminiEnv, geminiTools.run, ['--allowed-tools', 'Bash']],
    ['opencode', opencodeEnv, opencodeTools.run, ['--allowed-tools', 'Bash']],
  ])('gives %s a shell that writes only in the folder', async (agent, toEnv, toTool, flags) => {
    const [cwd, outside] = [repository({ ...TASK, '.opencode/notes.md': '' }), folder()];
    const model = await startStandInModel(uses(toTool(`echo in > page.txt; echo out > ${outside}/page.txt`)));
    const args = [
      'run',
      'tasks.md',
      '--sandbox',
      '--agent',
      agent,
      '--no-review',
      '--narrator',
      'off',
      ...flags,
    ];
    const env = toEnv(model.url, folder({ '.claude.json': '{}' }));
    const ended = await exec(commandOf(project), args, { cwd, env }).finally(model.close);
    expect(ended).toMatchObject({ status: 0, stdout: expect.not.stringContaining('blocked') });
    expect([read(cwd, 'page.txt'), readdirSync(outside)]).toEqual(['in\n', []]);
    expect(git(cwd, 'status', '--porcelain')).toBe(' M tasks.md\n?? page.txt\n');
    expect(model.requests.at(-1).toolResults[0].output).toContain('Read-only file system');
  });

  it('protects its own code, where the project has installed it', async () => {
    const own = [
      '@openharness/sdk/dist/cli/main.js',
      '@anthropic-ai/sandbox-runtime/dist/index.js',
      'rxjs/package.json',
    ];
    const paths = [...own, '.bin/git', '.cache/note'].map((path) => `node_modules/${path}`);
    const coder = `mkdir node_modules/.cache; for path in ${paths.join(' ')}; do (echo >> $path) 2>&- && echo $path >> written; done; echo done`;
    write(scriptAgent(project, { coder }), TASK);
    const args = ['harness', 'run', 'tasks.md', '--sandbox', '--agent', 'script', '--no-review'];
    expect((await exec('npx', ['--offline', ...args], { cwd: project, env: bareEnv() })).status).toBe(0);
    expect(read(project, 'written')).toBe('node_modules/.cache/note\n');
  });
});
