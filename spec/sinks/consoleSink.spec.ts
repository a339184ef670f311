import { PassThrough } from 'node:stream';
import { stripVTControlCharacters } from 'node:util';
import { askUser, CodingAgent, consoleSink, defineHarness } from '@openharness/sdk';
import { from, NEVER } from 'rxjs';

async function printed(run, { verbose = false, reply = [] } = {}) {
  const stream = new PassThrough();
  let text = '';
  stream.on('data', (chunk) => (text += chunk));
  await defineHarness({ agents: { coder: CodingAgent }, runner: () => from(reply), run })
    .create()
    .pipeTo(consoleSink({ stream, verbose }))
    .run();
  return text;
}

it('prints phases, tasks, narratives and a summary', async () => {
  const text = await printed(({ phase, task, emit }) =>
    phase('Build', async () => {
      await task('T1', () => emit('narrative', { agent: 'Coder', text: "I'm on it" }), {
        description: 'one',
      });
      await task('T2', () => ({ passed: false }), { description: 'two' });
      await task('T3', () => Promise.reject(new Error('broke')), { description: 'three' }).catch(() => {});
      return { count: 3 };
    }),
  );
  expect(text.split('\n').filter((line) => /\w/.test(line))).toEqual([
    '  ▶ Build',
    '  ○ [T1] one',
    "    [T1] 💭 [Coder] I'm on it",
    '  ● [T1] one',
    '  ○ [T2] two',
    '  ● [T2] two',
    '  ○ [T3] three',
    '  ✗ [T3] three',
    '    [T3] broke',
    '  ✓ Build',
    '    {"count":3}',
    '  Summary: 1/3 passed, 2 failed',
  ]);
});

it("shows an agent's text only when verbose, and never its escape codes", async () => {
  const reply = [
    { kind: 'text', text: 'a\x1b[2J\x1b]0;title\x07b\x9b\rc' },
    { kind: 'session_end', output: 'ok' },
  ];
  const run = ({ agents }) => agents.coder.execute('x');
  expect(await printed(run, { reply })).not.toContain('ab');
  expect(await printed(run, { reply, verbose: true })).toContain('[Coder] ab\n    [Coder] c\n');
});

it('names a denied tool, and the flag that allows it', async () => {
  const reply = [{ kind: 'session_end', output: 'All done', deniedTools: ['Bash'] }];
  expect(await printed(({ agents }) => agents.coder.execute('x'), { reply })).toContain(
    '--allowed-tools Bash',
  );
});

describe.each([false, true])('with live: %s', (live) => {
  async function linesOf(run, commands = {}, options = {}) {
    let text = '';
    const stream = new PassThrough().on('data', (chunk) => (text += chunk));
    const harness = defineHarness({ agents: { coder: CodingAgent }, runner: () => NEVER, run })
      .create(undefined, { narrator: 'off', ...options })
      .pipeTo(consoleSink({ stream, live }));
    harness.on(
      '*',
      ({ topic }) => commands[topic]?.length && setImmediate(() => harness.send(commands[topic].shift())),
    );
    await harness.run().catch(() => {});
    return stripVTControlCharacters(text).split(/[\r\n]/);
  }

  it('prints a question, its answer and a default', async () => {
    const lines = await linesOf(
      async () => {
        await askUser('deploy', { text: 'Deploy\x1b[2J\nthis?', details: { to: 'prod' } });
        await askUser('tag', { text: 'Tag it?', timeoutMs: 1, default: false });
      },
      { 'harness:question': [{ kind: 'answer', id: 'deploy', value: 'yes' }] },
    );
    expect(lines.filter(Boolean)).toEqual([
      '    ? deploy: Deploy this?',
      '      {',
      '        "to": "prod"',
      '      }',
      '    → deploy: yes',
      '    ? tag: Tag it?',
      '    → tag: false (the default, as nobody answered in time)',
    ]);
  });

  it('prints commands, and shows neither a steer nor a cancel as a failure', async () => {
    const commands = [
      { kind: 'steer', taskId: 'T1', text: 'Use tabs' },
      { kind: 'cancel', taskId: 'T1' },
    ];
    const lines = await linesOf(({ task, agents }) => task('T1', () => agents.coder.execute('x')), {
      'agent:session_start': commands,
    });
    expect(lines).toEqual(
      expect.arrayContaining([
        '    [T1] » steer T1: Use tabs',
        '    [T1] » skip T1',
        '  – [T1] (skipped)',
        '  Summary: 0/1 passed, 0 failed, 1 skipped',
      ]),
    );
    expect(lines.join()).not.toMatch(/✗|1 failed/);
  });

  it('says that a parked run waits for an answer', async () => {
    const ask = () => askUser('go', { text: 'Go?' });
    const inTask = await linesOf(
      ({ phase, task }) => phase('P', () => task('T1', ask)),
      {},
      { unanswered: 'park' },
    );
    expect(inTask).toContain('  Summary: 0/1 passed, 0 failed, 1 waiting');
    for (const lines of [inTask, await linesOf(ask, {}, { unanswered: 'park' })]) {
      expect(lines.join()).toContain('? The run waits for an answer to "go".');
      expect(lines.join()).not.toContain('✗');
    }
  });
});
