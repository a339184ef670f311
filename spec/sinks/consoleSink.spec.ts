import { PassThrough } from 'node:stream';
import { CodingAgent, consoleSink, defineHarness } from '@openharness/sdk';
import { from } from 'rxjs';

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
