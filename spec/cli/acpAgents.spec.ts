import { cpSync, existsSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { geminiTools, opencodeTools } from '../runners/acp/tools';
import { install, PROJECT } from '../runners/scripts';
import { bareEnv, exec, harness, read, ROOT, SAMPLE } from '../support/exec';
import { folder, repository } from '../support/folders';
import { describeWith, geminiEnv, opencodeEnv } from '../support/programs';
import { sampleScript } from '../support/sampleScript';
import { scriptAgent } from '../support/scriptAgent';
import { startStandInModel } from '../support/standInModel';

const ACP_AGENT = `acp:node '${join(ROOT, 'spec/runners/acp/fixtures/scriptedAgent.mjs')}'`;
const IS_WHOLE = process.env.WHOLE_SAMPLE === '1';
const project = () => scriptAgent(repository({ 'tasks.md': '- [ ] T1 one\n' }));

/** The scripted agent passes each review, and logs what it is asked. */
function scriptedEnv() {
  const logs = folder();
  const env = bareEnv({
    LOG: join(logs, 'log'),
    SCRIPT: JSON.stringify({ 'session/prompt': `say('{"passed":true}')` }),
  });
  return { env, roles: () => read(logs, 'log').match(/You are the (Coder|Reviewer)/g) };
}

for (const [name, envOf, tools] of [
  ['gemini', geminiEnv, geminiTools],
  ['opencode', opencodeEnv, opencodeTools],
] as const) {
  describeWith(name)(`--agent ${name}`, () => {
    // Each call starts the program, which takes seconds.
    it(`does ${IS_WHOLE ? 'the whole' : 'the first task of the'} sample list`, async () => {
      const script = sampleScript();
      const model = await startStandInModel((request) => {
        // The protocol has no system prompt, so the role is in the prompt.
        const reply = script({ ...request, system: request.prompt }) as { tools? };
        const toOwn = ({ name, input }) =>
          name === 'Read' ? tools.read(input.file_path) : tools.write(input.file_path, input.content);
        return { ...reply, tools: reply.tools?.map(toOwn) };
      });
      const cwd = repository(SAMPLE);
      const args = [
        'run',
        'tasks.md',
        '--agent',
        name,
        '--check',
        'node --test',
        ...(IS_WHOLE ? [] : ['--limit', '1']),
      ];
      const ended = await harness(cwd, args, envOf(model.url, folder())).finally(model.close);
      expect(ended).toMatchObject({ status: 0 });
      expect(read(cwd, 'tasks.md')).toBe(SAMPLE['tasks.md'].replace(IS_WHOLE ? /\[ \]/g : '[ ]', '[x]'));
      expect((await exec(process.execPath, ['--test'], { cwd })).stdout).toContain(
        `pass ${IS_WHOLE ? 5 : 1}`,
      );
    }, 400_000);
  });
}

it('takes any ACP program from one line of settings, which init writes', async () => {
  const [cwd, { env, roles }] = [project(), scriptedEnv()];
  await harness(cwd, ['init', '--agent', ACP_AGENT], env);
  expect(JSON.parse(read(cwd, 'harness.config.json')).agent).toBe(ACP_AGENT);
  expect(await harness(cwd, ['run', 'tasks.md'], env)).toMatchObject({ status: 0 });
  expect(roles()).toEqual(['You are the Coder', 'You are the Reviewer']);
});

it.each([
  ['--review-agent', {}, ['You are the Reviewer']],
  [
    '--fallback-agent',
    { coder: `echo "You've hit your limit"` },
    ['You are the Coder', 'You are the Reviewer'],
  ],
])('takes one for %s', async (flag, script, asked) => {
  const [cwd, { env, roles }] = [scriptAgent(project(), script), scriptedEnv()];
  expect(await harness(cwd, ['run', 'tasks.md', '--agent', 'script', flag, ACP_AGENT], env)).toMatchObject({
    status: 0,
  });
  expect(roles()).toEqual(asked);
});

it("prefers a user's script to the built-in of its name", async () => {
  const cwd = install(
    project(),
    `${PROJECT}/gemini`,
    `#!/bin/sh\necho "$KO_AGENT" >> ran\necho '{"passed":true}'\n`,
  );
  expect(await harness(cwd, ['run', 'tasks.md', '--agent', 'gemini'])).toMatchObject({ status: 0 });
  expect(read(cwd, 'ran')).toBe('Coder\nReviewer\n');
});

describe('before any agent works', () => {
  const RUN = ['run', 'tasks.md', '--agent', 'script', '--review-agent'];

  it('says how to install a missing program', async () => {
    const cwd = project();
    const { status, stderr } = await harness(cwd, [...RUN, 'acp:./opencode acp']);
    expect(stderr).toContain('npm install -g opencode-ai');
    expect([status, existsSync(join(cwd, 'T1.txt'))]).toEqual([1, false]);
  });

  it.each([
    ['project', 'npm install @agentclientprotocol/sdk'],
    ['lib', 'npm install -g @agentclientprotocol/sdk'],
  ])('says how to install the SDK for a copy in %s/node_modules', async (parent, line) => {
    const [cwd, modules] = [project(), join(folder(), parent, 'node_modules')];
    mkdirSync(modules, { recursive: true });
    for (const name of readdirSync(join(ROOT, 'node_modules')).filter(
      (name) => !/^@(agentclient|openharness)/.test(name),
    ))
      symlinkSync(join(ROOT, 'node_modules', name), join(modules, name));
    const copy = join(modules, '@openharness/sdk');
    for (const name of ['dist', 'package.json'])
      cpSync(join(ROOT, name), join(copy, name), { recursive: true });

    const { status, stderr } = await exec(
      process.execPath,
      [join(copy, 'dist/cli/main.js'), ...RUN, ACP_AGENT],
      { cwd },
    );
    expect(stderr).toContain(line);
    expect([status, existsSync(join(cwd, 'T1.txt'))]).toEqual([2, false]);
  });
});
