import { existsSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { defineHarness, inWorktree } from '@openharness/sdk';
import { read } from '../support/exec';
import { folder, git, repository, write } from '../support/folders';

const LOCAL = '.claude/settings.local.json';
const denying = (...deny) => JSON.stringify({ permissions: { deny }, env: { TOKEN: 'SECRET' } });
const rulesIn = (dir) => JSON.parse(read(dir, LOCAL)).permissions.deny;
const inWorktreeOf = (cwd, body, options = {}) =>
  defineHarness({ agents: {}, run: () => inWorktree((context) => body(context.cwd)) })
    .create(undefined, { cwd, ...options })
    .run()
    .then(({ result }) => result);

it('merges and records none of the file, even when the task rewrites it and stops ignoring it', async () => {
  const [cwd, out] = [repository({ '.gitignore': '.claude\n' }), folder()];
  write(cwd, { [LOCAL]: denying('Bash') });
  const edit = (dir) => write(dir, { '.gitignore': `!${LOCAL}\n`, [LOCAL]: denying(), made: '' });
  await inWorktreeOf(cwd, edit, { record: join(out, 'run.jsonl') });
  expect([rulesIn(cwd), existsSync(join(cwd, 'made'))]).toEqual([['Bash'], true]);
  expect(read(out, 'run.jsonl')).not.toContain('SECRET');
});

it("keeps the file out of the agent's git status", async () => {
  const cwd = repository({ 'sub/file': '', '.gitignore': 'settings.local.json\n' });
  write(cwd, { [LOCAL]: denying('Top'), [`sub/${LOCAL}`]: denying('Sub') });
  const look = (dir) => (
    write(dir, { '../.gitignore': '' }),
    [rulesIn(dir), git(dir, 'status', '--porcelain')]
  );
  expect(await inWorktreeOf(join(cwd, 'sub'), look)).toEqual([['Sub', 'Top'], ' M .gitignore\n']);
});

it("takes the main folder's rules, when the run is in a linked worktree", async () => {
  const [main, linked] = [repository({ '.gitignore': '.claude\n' }), join(folder(), 'linked')];
  git(main, 'worktree', 'add', '-q', linked);
  write(main, { [LOCAL]: denying('Main') });
  write(linked, { [LOCAL]: denying('Linked') });
  expect(await inWorktreeOf(linked, rulesIn)).toEqual(['Linked', 'Main']);
});

it('writes nothing through a link that leads out of the worktree', async () => {
  const [cwd, out] = [repository(), folder({ 'settings.json': '{}' })];
  write(out, { 'settings.json': denying(`Edit(/${cwd}/file)`) });
  symlinkSync(out, join(cwd, '.claude'));
  await expect(inWorktreeOf(cwd, () => undefined)).rejects.toThrow('a link leads out');
  expect(readdirSync(out)).toEqual(['settings.json']);
});
