import { join } from 'node:path';
import { harness, read } from '../support/exec';
import { folder, git, write } from '../support/folders';
import { CHECK_AFTER_MERGE, HANG_ONCE, unattended } from '../support/unattended';
import { coded, COUNT, editList, list, PLACES, ticked } from './lists';

/** A project in which the user's list is edited with `sed` during the first call for `id`. */
function editedDuring(id, tasks, script) {
  const project = unattended(tasks, {
    coder: `${COUNT}; echo $N >> $KO_TASK_ID.txt; [ $KO_TASK_ID$N != ${id}1 ] || sed -i '${script}' "$(cat "$OUT/dir")/tasks.md"`,
  });
  write(project.out, { dir: project.dir });
  return project;
}

it('follows edits to later tasks, lists them in the summary, and replays them', async () => {
  const project = editedDuring(
    'T1',
    list('T1 one', 'T2 use Mongo', 'T3 three'),
    's/Mongo/Postgres/; s/T3 three/T9 new/',
  );
  const [copy, recording] = [folder(), join(folder(), 'run.jsonl')];
  git(project.dir, 'clone', '-q', '.', copy);
  const { status, stdout } = await project.run('--record', recording);
  expect([status, coded(project), ticked(project.dir)]).toEqual([0, ['T1', 'T2'], ['T1', 'T2']]);
  expect(project.prompt('Coder', 'T2')).toContain('use Postgres');
  for (const text of ['! T2 was reworded', '! T3 is no longer in the list', '! T9: added'])
    expect(stdout).toContain(text);

  const replay = await harness(copy, ['run', 'tasks.md', '--replay', recording], project.env);
  expect([replay.status, read(copy, 'tasks.md')]).toEqual([0, read(project.dir, 'tasks.md')]);
});

describe.each(PLACES)('in %s', (_, mark, flags) => {
  const tasks = list(`T1 ${mark}use Mongo`);

  it('does a task again whose words change while it runs, with no retry used', async () => {
    const project = editedDuring('T1', tasks, 's/Mongo/Postgres/');
    expect((await project.run(...flags, '--retries', '0', '--commit')).status).toBe(0);
    expect(project.prompt('Reviewer', 'T1')).toContain('use Postgres');
    expect([read(project.dir, 'T1.txt'), git(project.dir, 'log', '-1', '--format=%s')]).toEqual([
      '1\n2\n',
      'T1 use Postgres\n',
    ]);
  });

  it('gives a failed task its new words on resume, and repeats none of its calls', async () => {
    const project = unattended(tasks, { coder: 'case $KO_PROMPT in *Postgres*) touch store;; esac' });
    await project.run(...flags, '--retries', '1', '--check', 'test -e store');
    editList(project.dir, 'Mongo', 'Postgres');
    expect((await project.resume()).status).toBe(0);
    expect(coded(project)).toEqual(['T1', 'T1', 'T1']);
  });

  it('gives an interrupted call the new words at once', async () => {
    const project = unattended(tasks, { coder: HANG_ONCE });
    const { child, ended } = await project.runUntilWaiting(...flags);
    child.kill('SIGINT');
    await ended;
    editList(project.dir, 'Mongo', 'Postgres');
    await project.resume();
    expect([coded(project), project.prompt('Coder', 'T1')]).toEqual([
      ['T1', 'T1'],
      expect.stringContaining('Postgres'),
    ]);
  });

  it('passes over a failed task that is deleted before the resume', async () => {
    const project = unattended(`${tasks}- [ ] T2 two\n`, { coder: '[ $KO_TASK_ID = T2 ]' });
    await project.run(...flags, '--retries', '0');
    editList(project.dir, tasks, '');
    expect([(await project.resume()).status, coded(project)]).toEqual([0, ['T1', 'T2']]);
  });
});

it('undoes an unchecked merge of a task that is deleted before the resume', async () => {
  const project = unattended(list('T1 [P] one', 'T2 two'));
  const check = `[ "$PWD" != "${project.dir}" ] || { ${HANG_ONCE}; }`;
  (await project.runUntilWaiting('--parallel', '2', '--check', check, ...CHECK_AFTER_MERGE)).child.kill(
    'SIGKILL',
  );
  editList(project.dir, /.*one\n/, '');
  expect((await project.resume()).status).toBe(0);
  expect(git(project.dir, 'status', '--porcelain')).toBe(' M tasks.md\n?? T2.txt\n');
});

it('never ticks a task that its agent rewords in every attempt', async () => {
  const project = unattended(list('T1 one'), { coder: 'sed -i "s/$/ more/" tasks.md' });
  expect([(await project.run()).status, ticked(project.dir)]).toEqual([1, []]);
});

it('does not tick a done task again that has been reworded and opened', async () => {
  const project = editedDuring('T2', list('T1 one', 'T2 two'), 's/.x. T1 one/[ ] T1 other words/');
  expect((await project.run()).stdout).toContain('! T1: reworded');
  expect(ticked(project.dir)).toEqual(['T2']);
});

it.each([
  ['deleted', '/1.2/d', ['1.', '1.1']],
  ['added', '$a\\  - [ ] 1.3 new', ['1.1', '1.2']],
])('ticks a parent by the subtasks that it has once one is %s', async (_, script, expected) => {
  const project = editedDuring('1.1', '- [ ] 1. Store\n  - [ ] 1.1 one\n  - [ ] 1.2 two\n', script);
  await project.run();
  expect(ticked(project.dir)).toEqual(expected);
});

it('does not take the tick of a box with a no-break space for an edit that can be lost', async () => {
  const project = unattended('- [\u00a0] T1 [P] one\n- [ ] T2 two\n- [ ] T3 three\n');
  const { status, stdout } = await project.run('--commit', '--parallel', '2');
  expect([status, stdout.match(/^ {2}! .*/gm)]).toEqual([0, null]);
});
