import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { defineHarness, inWorktree, withCommit } from '@openharness/sdk';
import { bareEnv, filesOf, harness } from '../support/exec';
import { folder, git, repository, write } from '../support/folders';
import { scriptAgent } from '../support/scriptAgent';

const tasks = (box) => `- [${box}] T1 [P] one\n- [ ] T2 [P] two\n`;

it.each([
  ['before-merge', {}],
  ['after-merge', {}],
  ['before-commit', { 'tasks.md': tasks('x'), 'T1.txt': 'T1\n', 'T2.txt': 'T2\n' }],
])('deletes and commits nothing on the word of the journal %s', async (name, left) => {
  const dir = scriptAgent(repository({ 'tasks.md': tasks(' '), a: 'a\n', b: 'b\n' }));
  cpSync(join(__dirname, 'fixtures/v1-emptied', name), join(dir, '.harness/runs'), { recursive: true });
  write(dir, { '.harness/runs/.gitignore': '*\n', notes: 'mine\n', ...left });
  const before = filesOf(dir);

  const { status, stderr } = await harness(dir, ['resume', '--max-calls', '20'], bareEnv());
  expect([status, stderr]).toEqual([1, expect.stringMatching(/cannot be resumed.*start a new run/)]);
  expect([filesOf(dir), git(dir, 'log', '--format=%s')]).toEqual([before, 'Start\n']);
});

it('resumes a run whose project really was empty', async () => {
  const [cwd, record] = [repository(), join(folder(), 'run.jsonl')];
  const run = (stops) =>
    defineHarness({
      agents: {},
      async run() {
        await withCommit('First', () => inWorktree(({ cwd }) => write(cwd, { a: 'a\n' })));
        if (stops) throw new Error('Stopped.');
        await withCommit('Second', () => write(cwd, { b: 'b\n' }));
      },
    })
      .create(undefined, { cwd, record, resume: record })
      .run();

  await expect(run(true)).rejects.toThrow('Stopped.');
  await run(false);
  expect(git(cwd, 'log', '--format=%s', '--name-only')).toBe('Second\n\nb\nFirst\n\na\nStart\n');
});
