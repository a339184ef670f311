import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { install, PROJECT } from '../runners/scripts';
import { bareEnv, harness, read } from '../support/exec';
import { folder, repository, write } from '../support/folders';
import { claudeEnv, codexEnv, describeWith } from '../support/programs';
import { addFile } from '../support/responsesApi';
import { startStandInModel } from '../support/standInModel';
import { eventsOf } from '../support/unattended';

const TASK = '- [ ] T1 one\n';

/** A project with the agent harnesses `a` and `b`. They log each call, and reject while `$OUT/reject` exists. */
function project() {
  const [dir, out] = [folder({ 'tasks.md': TASK }), folder({ calls: '' })];
  for (const name of ['a', 'b']) {
    const script = `#!/bin/sh
echo "${name} $KO_AGENT $KO_MODEL" >> "$OUT/calls"
case $KO_AGENT in
  Reviewer) [ -e "$OUT/reject" ] && echo '{"passed":false}' || echo '{"passed":true}' ;;
  Planner) echo '${TASK}' ;;
  *) echo done ;;
esac
`;
    install(dir, `${PROJECT}/${name}`, script);
  }
  const command = (...args) => harness(dir, args, bareEnv({ OUT: out }));
  return {
    dir,
    out,
    command,
    run: (flags) => command('run', 'tasks.md', '--agent', 'a', '--json', ...flags.split(' ')),
    calls: () =>
      read(out, 'calls')
        .split('\n')
        .slice(0, -1)
        .map((line) => line.trim()),
  };
}

const modelsOf = ({ stdout }, agent) =>
  eventsOf(stdout).flatMap((event) =>
    event.kind === 'session_start' && event.agent === agent ? [event.model] : [],
  );

it.each([
  ['--review-agent b', 'b', undefined],
  ['--review-agent b --review-model careful', 'b', 'careful'],
  ['--review-agent a', 'a', 'usual'],
  ['--review-model careful', 'a', 'careful'],
])('reviews as %s says', async (flags, agent, model) => {
  const { run, calls } = project();
  const ended = await run(`--model usual ${flags}`);
  expect(calls()).toEqual(['a Coder usual', `${agent} Reviewer ${model ?? ''}`.trim()]);
  expect(modelsOf(ended, 'Reviewer')).toEqual([model]);
});

it("keeps --model from the other program's narration too", async () => {
  const { run, calls } = project();
  await run('--model usual --review-agent b --narrator model');
  expect(calls()).toEqual(['a Coder usual', 'a Narrator usual', 'b Reviewer', 'b Narrator']);
});

it('lets the Reviewer of ask verify the request too', async () => {
  const { command, calls } = project();
  const flags = '--intent write --yes --agent a --review-agent b --review-model careful'.split(' ');
  expect((await command('ask', 'Add one', ...flags)).status).toBe(0);
  expect(calls().slice(-3)).toEqual(['a Coder', 'b Reviewer careful', 'b Reviewer careful']);
});

it.each([
  ['--review-agent nobody', 'nobody'],
  ['--fallback-agent nobody', 'nobody'],
  ['--review-agent b --queue redis://127.0.0.1:1', '--review-agent cannot'],
  ['--fallback-agent b --queue redis://127.0.0.1:1', '--fallback-agent cannot'],
])('refuses %s before anything runs', async (flags, said) => {
  const { dir, run, calls } = project();
  expect(await run(flags)).toMatchObject({ status: 2, stdout: '', stderr: expect.stringContaining(said) });
  const runs = join(dir, '.harness/runs');
  expect([calls(), readdirSync(runs).filter((id) => existsSync(join(runs, id, 'run.json')))]).toEqual([
    [],
    [],
  ]);
});

it('escalates the last attempt of each round, and keeps the model of each call through a resume and a replay', async () => {
  const { dir, out, run, command, calls } = project();
  write(out, { reject: '' });
  await run('--model usual --escalate-model strong --retries 1');
  const recording = join(out, 'run.jsonl');
  const resumed = await command(
    'resume',
    '--retries',
    '2',
    '--escalate-model',
    'best',
    '--record',
    recording,
  );
  const models = ['usual', 'strong', 'usual', 'usual', 'best'];
  expect(calls()).toEqual(models.flatMap((model) => [`a Coder ${model}`, 'a Reviewer usual']));
  expect(modelsOf(resumed, 'Coder')).toEqual(models);

  const replay = await run(`--review-agent nobody --replay ${recording}`);
  expect([replay.status, modelsOf(replay, 'Coder'), read(dir, 'tasks.md')]).toEqual([1, models, TASK]);
});

it('escalates the only attempt under --retries 0', async () => {
  const { run, calls } = project();
  await run('--escalate-model strong --retries 0');
  expect(calls()).toEqual(['a Coder strong', 'a Reviewer']);
});

describeWith('claude', 'codex')('with the real programs', () => {
  it('has Codex review, and take over when Claude Code reaches its limit on an escalated attempt', async () => {
    const headers = {
      'retry-after': '3600',
      'anthropic-ratelimit-unified-status': 'rejected',
      'anthropic-ratelimit-unified-reset': '4000000000',
      'anthropic-ratelimit-unified-representative-claim': 'five_hour',
    };
    const cwd = repository({ 'tasks.md': TASK });
    const model = await startStandInModel(({ model, turn }) => {
      if (model === 'usual') return { text: 'I did nothing.' };
      if (model === 'strong') return { status: 429, headers };
      if (model === 'careful') return { text: JSON.stringify({ passed: existsSync(join(cwd, 'one.txt')) }) };
      return turn === 0 ? { tools: [addFile('one.txt', 'one')] } : { text: 'Done' };
    });
    const home = folder();
    const env = {
      ...claudeEnv(model.url, home),
      ...codexEnv(model.url, home),
      ANTHROPIC_API_KEY: undefined,
      CLAUDE_CODE_OAUTH_TOKEN: 'made-up-token',
    };
    const flags =
      '--model usual --retries 1 --escalate-model strong --review-agent codex --review-model careful --fallback-agent codex --narrator plain';
    const run = await harness(cwd, ['run', 'tasks.md', ...flags.split(' ')], env).finally(model.close);

    expect(run).toMatchObject({
      status: 0,
      stdout: expect.stringContaining('codex takes over as the Coder'),
    });
    expect(
      model.requests.map(({ body, model }) => `${'input' in body ? 'codex' : 'claude'} ${model}`),
    ).toEqual([
      ...['claude usual', 'codex careful', 'claude strong'],
      ...['codex stand-in', 'codex stand-in', 'codex careful'],
    ]);
    expect(model.requests[3].prompt).toContain('partial edits');
  });
});
