import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { filesOf, read } from '../support/exec';
import { git } from '../support/folders';
import { unattended } from '../support/unattended';
import { list, once, sh } from './project';

const journalIn = (stderr) => /The journal is (.*)/.exec(stderr)[1];

it("survives the user's git clean -fdx with the kept patches, and stays out of git's sight", async () => {
  const { dir, run, resume } = unattended(list(1, { tag: '[P] ' }));
  const { stderr } = await run('--parallel', '2', '--retries', '0', '--check', 'false');
  const journal = read(dir, journalIn(stderr));
  sh(dir, 'git clean -fdxq; git clean -fdXq; git add -A');

  expect([read(dir, journalIn(stderr)), git(dir, 'status', '--porcelain')]).toEqual([journal, '']);
  expect(readdirSync(join(dir, '.harness/runs/patches'))).toHaveLength(1);
  expect((await resume('--no-check')).status).toBe(0);
});

it.each(['git clean -fdxq', 'git clean -ffdxq', 'rm -r .harness'])(
  "is whole after an agent's %s",
  async (clean) => {
    const { dir, run, resume, calls } = unattended(list(2), {
      coder: `${once(clean)}; echo 1 > $KO_TASK_ID`,
    });
    const { stderr } = await run('--commit', '--max-calls', '3');
    expect(stderr).toContain('To go on: harness resume');
    expect(read(dir, journalIn(stderr))).toContain('harness:start');

    expect([(await resume('--max-calls', '9')).status, calls().length]).toEqual([0, 4]);
    expect([filesOf(dir).T2, git(dir, 'status', '--porcelain')]).toEqual(['1\n', '']);
  },
);

it('troubles no new repository that is made from a copy of the project', async () => {
  const { dir, run } = unattended(list(1));
  await run();
  expect(sh(dir, 'rm -rf .git; git init -q; git add -A; git ls-files')).not.toContain('.harness');
});

it('offers no resume once it is damaged', async () => {
  const { dir, run, resume } = unattended(list(1));
  sh(dir, `echo junk >> ${journalIn((await run('--max-calls', '0')).stderr)}`);
  const { status, stderr } = await resume();
  expect([status, stderr]).toEqual([2, expect.stringContaining('is damaged')]);
  expect(stderr).not.toContain('harness resume');
});
