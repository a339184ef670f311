import { write } from '../support/folders';
import { HANG_ONCE, unattended } from '../support/unattended';
import { COUNT, list, PLACES } from './lists';

it("tells the Coder the list's prose, its documents, the earlier reports and the checks", async () => {
  const tasks = `# Lamps\n\nNever use mains voltage.\n\n## Dimmer\n\nIt has ten steps.\n\n${list('T1 one', 'T2 two')}`;
  const files = { 'Spec.md': '', 'plan.md': '', 'other.md': '', 'docs/wiring.txt': '' };
  const { run, prompt } = unattended(tasks, { files, coder: 'echo "Wired $KO_TASK_ID."' });
  await run('--context', 'docs/wiring.txt', '--check', 'test -f plan.md');
  for (const text of [
    'mains voltage',
    'ten steps',
    'Spec.md',
    'docs/wiring.txt',
    'T1: Wired T1.',
    'test -f plan.md',
  ])
    expect(prompt('Coder', 'T2')).toContain(text);
  expect(prompt('Coder', 'T2')).not.toContain('other.md');
});

it('refuses a context file that is missing, before any call', async () => {
  const { run, calls } = unattended(list('T1 one'));
  expect(await run('--context', 'nope.md')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('nope.md'),
  });
  expect(calls()).toEqual([]);
});

describe.each(PLACES)('in %s', (_, mark, flags) => {
  it("shows the Reviewer all attempts' changes and the checks' output, and nobody else's changes", async () => {
    const coder = `${COUNT}; case $KO_TASK_ID$N in T11) echo one > T1.txt;; T21) rm gutted.test; touch red;; *) rm red; echo added > new;; esac`;
    const files = { 'gutted.test': 'assert(lamp)\n', notes: '' };
    const { dir, run, prompt } = unattended(list('T1 one', `T2 ${mark}two`), { coder, files });
    write(dir, { notes: 'my own edit\n' });
    await run(...flags, '--check', 'echo $((6 * 7)) tests ran; test ! -e red');
    const review = prompt('Reviewer', 'T2');
    for (const text of ['-assert(lamp)', '+added', '42 tests ran']) expect(review).toContain(text);
    expect(review).not.toMatch(/my own edit|T1\.txt|tasks\.md/);
  });

  it('tells the Reviewer and the summary that no file changed, and still passes the task', async () => {
    const { run, prompt } = unattended(list(`T1 ${mark}one`), { coder: ':' });
    expect(await run(...flags)).toMatchObject({
      status: 0,
      stdout: expect.stringContaining('! T1 passed, but no file changed'),
    });
    expect(prompt('Reviewer', 'T1')).toMatch(/no file/i);
  });

  it.each([
    ['a timeout', 'sleep 60', ['--timeout', '2s'], /cut short.*(timed out|2 s)/],
    ['a crash', 'exit 7', [], /cut short.*7/],
  ])('tells the Coder of %s, and of the files that it left', async (_, ending, limits, cause) => {
    const coder = `${COUNT}; [ $N = 2 ] || { echo half > half.txt; ${ending}; }`;
    const { run, prompt } = unattended(list(`T1 ${mark}one`), { coder });
    await run(...flags, ...limits);
    expect(prompt('Coder', 'T1')).toMatch(cause);
    expect(prompt('Coder', 'T1')).toContain('half.txt');
  });
});

it('tells the Coder which files a killed run left, and shows the Reviewer those too', async () => {
  const project = unattended(list('T1 one'), {
    coder: `[ -e half.txt ] || echo half > half.txt; ${HANG_ONCE}`,
  });
  (await project.runUntilWaiting()).child.kill('SIGKILL');
  expect((await project.resume()).stdout).not.toContain('no file changed');
  expect(project.prompt('Coder', 'T1')).toContain('half.txt');
  expect(project.prompt('Reviewer', 'T1')).toContain('+half');
});

it('leaves what the user did before a resume out of the diff', async () => {
  const project = unattended(list('T1 one'));
  await project.run('--max-calls', '1');
  write(project.dir, { mine: 'my own edit\n' });
  await project.resume('--max-calls', '9');
  expect(project.prompt('Reviewer', 'T1')).toContain('T1.txt');
  expect(project.prompt('Reviewer', 'T1')).not.toContain('my own edit');
});
