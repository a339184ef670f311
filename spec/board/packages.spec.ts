import { read } from '../support/exec';
import { git, write } from '../support/folders';
import { unattended } from '../support/unattended';
import { coded, list } from './lists';

function project(tasks, coder = '[ $KO_TASK_ID != T1 ] || { echo pad >> wanted; cp wanted modules/; }') {
  const made = unattended(tasks, { coder, files: { '.gitignore': 'modules/\n.env\n', wanted: '' } });
  write(made.dir, { 'modules/wanted': '', '.env': 'KEY=mine\n' });
  const setup = `mkdir -p modules; cp wanted modules/; [ "$PWD" != "${made.dir}" ] || echo >> "$OUT/setups"`;
  write(made.out, { setups: '' });
  const run = (...flags) => made.run('--parallel', '2', '--setup', setup, '--retries', '0', ...flags);
  return { ...made, run, setups: () => read(made.out, 'setups').length };
}

it('runs the setup on the merged files once, before it blames the task', async () => {
  const made = project(list('T1 [P] one', 'T2 two'));
  expect((await made.run('--check', 'cmp wanted modules/wanted')).status).toBe(0);
  expect([coded(made), made.setups()]).toEqual([['T1', 'T2'], 1]);
});

it('runs it for a task that may pass on red, too', async () => {
  const made = project(list('T1 [P] Write failing tests', 'T2 two'));
  const { stdout } = await made.run('--check', 'cmp wanted modules/wanted', '--limit', '1');
  expect([made.setups(), stdout.includes('passed on red')]).toEqual([1, false]);
});

it("runs no setup in the user's folder while the checks pass", async () => {
  const made = project(list('T1 [P] one'));
  expect([(await made.run('--check', 'true')).status, made.setups()]).toEqual([0, 0]);
});

it('runs the setup for a later task that is the first to need the package', async () => {
  const made = project(list('T1 [P] one', 'T2 two'));
  const { status } = await made.run('--check', '! grep -q "x. T1" tasks.md || cmp wanted modules/wanted');
  expect([status, made.setups()]).toEqual([0, 1]);
});

it('blames the task if the setup does not help, and says that the install is for undone work', async () => {
  const made = project(list('T1 [P] one'));
  const { status, stdout } = await made.run('--check', `[ "$PWD" != "${made.dir}" ]`);
  expect([status, made.setups(), read(made.dir, 'wanted')]).toEqual([1, 1, '']);
  expect(stdout).toContain('! The setup last ran in your folder on a merge that was then undone');
});

it('copies named ignored files into a worktree, and never back', async () => {
  const made = project(list('T1 [P] one'), 'cut -d= -f1 .env > seen; echo KEY=agent > .env');
  expect((await made.run('--copy', '.env')).status).toBe(0);
  expect([read(made.dir, 'seen'), read(made.dir, '.env')]).toEqual(['KEY\n', 'KEY=mine\n']);
  expect(git(made.dir, 'status', '--porcelain')).toBe(' M tasks.md\n?? seen\n');
});

it('refuses to copy a file that is missing, before any call', async () => {
  const made = project(list('T1 [P] one'));
  expect([(await made.run('--copy', '.evn')).status, coded(made)]).toEqual([2, []]);
});
