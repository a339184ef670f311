import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { bareEnv, CLI, filesOf, harness, read, until } from '../support/exec';
import { folder, repository } from '../support/folders';
import { claudeEnv, describeWith } from '../support/programs';
import { startStandInModel } from '../support/standInModel';

const QUESTION =
  'Before I proceed - are you looking to understand/analyze this, or do you want to make changes?';
const AGENT = `#!/bin/sh
case $KO_AGENT in
  Planner) echo '- [ ] T001 Write hello.txt' ;;
  Coder) echo hello > hello.txt ;;
  Reviewer) echo '{"passed":true}' ;;
  *) printf 'Words of the \\033[31m%s.\\n' "$KO_AGENT" ;;
esac
`;

function project() {
  const dir = repository({ '.ko/agent-harnesses/script': AGENT });
  chmodSync(join(dir, '.ko/agent-harnesses/script'), 0o755);
  return {
    dir,
    ask: (...args) => harness(dir, ['ask', '--agent', 'script', ...args]),
    isDone: () => existsSync(join(dir, 'hello.txt')),
  };
}

it('prints the answer to a question, and nothing else, on stdout', async () => {
  expect(await project().ask('What', 'does', 'this', 'do?')).toMatchObject({
    status: 0,
    stdout: 'Words of the Analyst.\n',
  });
});

it('begins by naming the command that shows the run', async () => {
  const { dir, ask } = project();
  const { stdout } = await ask('Add hello', '--yes');
  const id = /^To watch it in a browser: harness view (\S+)\n/.exec(stdout)![1];
  expect((await harness(dir, ['view', id, '--out', 'run.html'])).status).toBe(0);
});

it('with no terminal, prints the clarifying question and names --intent', async () => {
  const { ask } = project();
  const { status, stderr } = await ask('Review the parser');
  expect([status, stderr.includes(QUESTION), stderr.includes('--intent')]).toEqual([2, true, true]);
  expect((await ask('Review the parser', '--intent', 'read')).status).toBe(0);
});

it('with no terminal, shows the plan and changes no code until it is resumed with --yes', async () => {
  const { dir, ask, isDone } = project();
  expect([await ask('Add hello'), isDone()]).toMatchObject([
    { status: 2, stdout: expect.stringContaining('- [ ] T001 Write hello.txt') },
    false,
  ]);
  expect([(await harness(dir, ['resume', '--yes'])).status, isDone()]).toEqual([0, true]);
});

it('resumes the run that stopped, though a question was answered since', async () => {
  const { dir, ask, isDone } = project();
  await ask('Add hello');
  await ask('What does this do?');
  expect([(await harness(dir, ['resume', '--yes'])).status, isDone()]).toEqual([0, true]);
});

describeWith('script')('on a terminal', () => {
  async function converse(dir, ...exchanges) {
    const command = `exec node '${CLI}' ask --agent script 'Review the parser'`;
    const child = spawn('script', ['-qec', command, '/dev/null'], { cwd: dir, env: bareEnv() });
    const ended = once(child, 'close');
    let screen = '';
    child.stdout.on('data', (text) => (screen += text));
    for (const [question, answer] of exchanges) {
      await until(() => screen.includes(question));
      screen = '';
      child.stdin.write(answer);
    }
    return (await ended)[0];
  }

  it.each([
    ['y\n', 0, true],
    ['\n', 2, false],
    ['\x03', 130, false],
  ])('asks both questions, and takes %j', async (answer, status, done) => {
    const { dir, isDone } = project();
    const exchanges = [
      [QUESTION, 'what?\n'],
      [QUESTION, 'Make changes\n'],
      ['Carry out this plan?', answer],
    ];
    expect([await converse(dir, ...exchanges), isDone()]).toEqual([status, done]);
  });
});

describeWith('claude')('through Claude Code', () => {
  it('takes a request through all five stages to changed files, and replays that', async () => {
    const [dir, copy, recording] = [repository(), folder(), join(folder(), 'run.jsonl')];
    const model = await startStandInModel(({ system, prompt, turn }) => {
      const document = /^Write \S+\/(\w+)\.md/.exec(prompt)?.[1];
      if (system.includes('"passed"')) return { text: '{"passed":true,"feedback":"It is there."}' };
      if (document)
        return { text: document === 'tasks' ? '- [ ] T001 Write hello.txt' : `# The ${document}` };
      if (!system.includes('You are the Coder') || turn > 0) return { text: 'I did it.' };
      return { tools: [{ name: 'Write', input: { file_path: join(dir, 'hello.txt'), content: 'hello\n' } }] };
    });
    const live = await harness(
      dir,
      ['ask', 'Add hello.txt', '--yes', '--record', recording],
      claudeEnv(model.url, folder()),
    ).finally(model.close);

    expect(live).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(/✓ Define[^]*✓ Research[^]*✓ Plan[^]*✓ Execute[^]*✓ Verify/),
    });
    expect([read(dir, 'hello.txt'), read(dir, '.harness/001-add-hello-txt/research.md')]).toEqual([
      'hello\n',
      '# The research\n',
    ]);
    expect((await harness(copy, ['ask', 'Add hello.txt', '--replay', recording])).status).toBe(0);
    expect(filesOf(copy)).toEqual(filesOf(dir));
  });
});
