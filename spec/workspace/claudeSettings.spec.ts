import { existsSync, readdirSync, renameSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { defineHarness, inWorktree } from '@openharness/sdk';
import { filesOf, read } from '../support/exec';
import { folder, git, repository, write } from '../support/folders';

const LOCAL = '.claude/settings.local.json';
const denying = (...deny) => JSON.stringify({ permissions: { deny }, env: { TOKEN: 'SECRET' } });
const rulesIn = (dir) => JSON.parse(read(dir, LOCAL)).permissions.deny;
const said: string[] = [];
const inWorktreeOf = (cwd, body, { setup, ...options } = {} as Record<string, string>) =>
  defineHarness({ agents: {}, run: () => inWorktree((context) => body(context.cwd), { setup }) })
    .create(undefined, { cwd, ...options })
    .on('harness:status', ({ message }) => said.push(message))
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

it('writes nothing through a link that leads out of the worktree, and says so', async () => {
  const [cwd, out] = [repository(), folder({ 'settings.json': '{}' })];
  write(out, { 'settings.json': denying(`Edit(/${cwd}/file)`) });
  symlinkSync(out, join(cwd, '.claude'));
  await inWorktreeOf(cwd, () => undefined);
  expect(said).toContainEqual(expect.stringContaining('a link takes'));
  expect(readdirSync(out)).toEqual(['settings.json']);
});

it.each(['.claude', LOCAL])('merges and records none of the file when the task moves %s', async (moved) => {
  const [cwd, out] = [repository({ '.gitignore': `${LOCAL}\n`, '.claude/notes': '' }), folder()];
  write(cwd, { [LOCAL]: denying('Bash') });
  await inWorktreeOf(cwd, (dir) => renameSync(join(dir, moved), join(dir, 'moved')), {
    record: join(out, 'run.jsonl'),
  });
  expect(Object.keys(filesOf(cwd)).filter((path) => read(cwd, path).includes('SECRET'))).toEqual([LOCAL]);
  expect(read(out, 'run.jsonl')).not.toContain('SECRET');
});

it.each([
  ['that git tracks', '', 'true'],
  ['that the setup copies', '.claude', 'cp -r "$PROJECT/.claude" .'],
  ['that the setup hard-links', '.claude', 'cp -rl "$PROJECT/.claude" .'],
])(
  "adds the worktree's form of an absolute rule to a file %s, and leaves the user's alone",
  async (_, ignored, setup) => {
    const cwd = repository({ '.gitignore': ignored });
    const own = denying(`Edit(/${cwd}/secret)`);
    write(cwd, { [LOCAL]: own });
    git(cwd, 'add', '-A');
    const isBarred = (dir) => rulesIn(dir).includes(`Edit(/${dir}/secret)`);
    expect(await inWorktreeOf(cwd, isBarred, { setup: setup.replace('$PROJECT', cwd) })).toBe(true);
    expect(read(cwd, LOCAL)).toBe(own);
  },
);
