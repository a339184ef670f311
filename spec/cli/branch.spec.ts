import { harness, read } from '../support/exec';
import { folder, git, write } from '../support/folders';
import { unattended } from '../support/unattended';

const TASKS = '- [ ] T1 One\n- [ ] T2 Two\n';
const NIGHT = ['--branch', 'night', '--no-review'];
const subjects = (dir, range) => git(dir, 'log', '--format=%s', '--reverse', range).split('\n').slice(0, -1);
const stateOf = (dir) => git(dir, 'status', '-sb') + git(dir, 'for-each-ref', 'refs/heads');

it('commits to a new branch, and continues it on the next night, with the list as it is there', async () => {
  const { dir, run, calls } = unattended(TASKS);
  write(dir, { 'notes.txt': 'mine' });
  expect((await run(...NIGHT, '--limit', '1')).status).toBe(0);
  git(dir, 'switch', '-q', 'main');
  git(dir, 'commit', '-q', '--allow-empty', '-m', 'By day');

  const { status, stderr } = await run(...NIGHT);
  expect([status, stderr]).toEqual([0, 'Continuing the branch night. It lacks 1 commit of main.\n']);
  expect(calls()).toEqual(['Coder T1', 'Coder T2']);
  expect([subjects(dir, 'main..night'), subjects(dir, 'night..main')]).toEqual([
    ['T1 One', 'T2 Two'],
    ['By day'],
  ]);
  expect(git(dir, 'status', '-sb')).toBe('## night\n?? notes.txt\n');
});

it('goes back to the branch to resume, and continues one that only a remote has', async () => {
  const { dir, env, run, resume } = unattended(`${TASKS}- [ ] T3 Three\n`);
  await run(...NIGHT, '--limit', '2', '--max-calls', '1');
  git(dir, 'switch', '-q', 'main');
  expect([(await resume('--max-calls', '2')).status, subjects(dir, 'main..night').length]).toEqual([0, 2]);

  git(dir, 'switch', '-q', 'main');
  const clone = folder();
  git(clone, 'clone', '-q', '-c', 'user.name=Spec', '-c', 'user.email=spec@example.invalid', dir, '.');
  await harness(clone, ['run', 'tasks.md', '--agent', 'script', ...NIGHT], env);
  expect(subjects(clone, 'main..night')).toEqual(['T1 One', 'T2 Two', 'T3 Three']);
});

it('commits nothing on another branch that an agent switches to, and resumes on its own', async () => {
  const { dir, run, resume } = unattended(TASKS, {
    coder: 'touch $KO_TASK_ID; [ $KO_TASK_ID = T2 ] || git switch -q main',
  });
  const before = git(dir, 'rev-parse', 'main');
  expect(await run(...NIGHT)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('has left the branch night'),
  });
  expect([(await resume()).status, git(dir, 'rev-parse', 'main')]).toEqual([0, before]);
  expect(subjects(dir, 'main..night')).toEqual(['T1 One', 'T2 Two']);
});

describe('changes nothing', () => {
  function withBranch() {
    const project = unattended(TASKS, { files: { '.gitignore': '.env\n' } });
    git(project.dir, 'switch', '-qc', 'night');
    write(project.dir, { 'tasks.md': `${TASKS}- [ ] T3 Three\n`, '.env': 'theirs' });
    git(project.dir, 'add', '-f', '.');
    git(project.dir, 'commit', '-qm', 'Earlier');
    git(project.dir, 'switch', '-q', 'main');
    return project;
  }

  it.each([
    ['an edit', 'tasks.md'],
    ['an ignored file', '.env'],
  ])('if the switch would overwrite %s', async (_, file) => {
    const { dir, run } = withBranch();
    write(dir, { [file]: '- [ ] T9 Mine\n' });
    const before = stateOf(dir);
    expect(await run(...NIGHT)).toMatchObject({ status: 2, stderr: expect.stringContaining(file) });
    expect([stateOf(dir), read(dir, file)]).toEqual([before, '- [ ] T9 Mine\n']);
  });

  it('if the switch would leave commits on no branch', async () => {
    const { dir, run } = withBranch();
    git(dir, 'switch', '-q', '--detach');
    git(dir, 'commit', '-q', '--allow-empty', '-m', 'Loose');
    expect(await run(...NIGHT)).toMatchObject({ status: 2, stderr: expect.stringContaining('on no branch') });
    expect(subjects(dir, 'main..HEAD')).toEqual(['Loose']);
  });

  it.each([
    ['--branch @{-1}', 'git does not allow that name'],
    ['--branch new --only T7', 'No task has the id'],
    ['--branch night --agent nobody', 'nobody'],
  ])('for the bad input %s', async (flags, message) => {
    const { dir, run } = withBranch();
    const before = stateOf(dir);
    expect(await run(...flags.split(' '))).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(message),
    });
    expect(stateOf(dir)).toBe(before);
  });
});
