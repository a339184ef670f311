import { join } from 'node:path';
import { harness, read } from '../support/exec';
import { git, write } from '../support/folders';
import { unattended } from '../support/unattended';
import { coded, editList, hook, list, PLACES, ticked } from './lists';

const WORK = 'echo "$KO_TASK_ID" >> "$KO_TASK_ID.txt"';

it('makes one call, review and commit for the tasks of a parent, and replays them', async () => {
  const tasks = ['1. Lamp', '1.1 Switch', '1.2 Dimmer\n  - Keep it quiet', '2. Room', '2.1 Door', '3. Alone'];
  const project = unattended(list(...tasks));
  const recording = join(project.out, 'run.jsonl');
  expect((await project.run('--group', 'parent', '--commit', '--record', recording)).status).toBe(0);
  expect(project.calls()).toEqual(['1', '2.1', '3'].flatMap((id) => [`Coder ${id}`, `Reviewer ${id}`]));
  expect(project.prompt('Reviewer', '1')).toContain('1 Lamp\n- 1.1 Switch\n- 1.2 Dimmer\n  - Keep it quiet');
  expect(git(project.dir, 'show', '--format=%B', '--numstat', 'HEAD~2')).toMatch(
    /^1 Lamp\n\n- 1.1 Switch\n- 1.2 Dimmer\n+1\t0\t1.txt\n3\t3\ttasks.md\n$/,
  );

  git(project.dir, 'reset', '-q', '--hard', 'HEAD~3');
  const { status } = await harness(project.dir, ['run', 'tasks.md', '--replay', recording]);
  expect([status, ticked(project.dir).length]).toEqual([0, 6]);
});

it("leaves out of a heading's group what no agent is to do, and keeps tests that must fail apart", async () => {
  const tests = ['T1 [RED] Test it', 'T2 [RED] Test more'];
  const rest = ['T3 Add it', 'T4 [MANUAL] Sign', 'T5 Send (after T4)', 'T6 Tidy (deferred)', 'T7 Polish'];
  const project = unattended(list('## Lamp', ...tests, ...rest, '## Room', 'T8 Door'));
  const { status } = await project.run('--group', 'heading', '--no-review', '--check', 'test -e T3..T7.txt');
  expect([status, coded(project)]).toEqual([4, ['T1..T2', 'T3..T7', 'T8']]);
  expect(ticked(project.dir)).toEqual(['T1', 'T2', 'T3', 'T7', 'T8']);
});

it.each(PLACES)(
  'ticks none of a group that fails in %s, and resumes it less what the user has done',
  async (_, mark, flags) => {
    const tasks = list(
      '## Lamp',
      ...['One', 'Two', 'Three', 'Four'].map((text, at) => `T${at + 1} ${mark}${text}`),
    );
    const project = unattended(tasks, {
      coder: `${WORK}; sed -i.bak 's/\\[ ]/[x]/' tasks.md; rm tasks.md.bak`,
    });
    const check = ['--check', 'test -e "$OUT/green"', '--retries', '0'];
    await project.run('--group', 'heading', '--commit', '--no-review', ...check, ...flags);
    expect(read(project.dir, 'tasks.md')).toBe(tasks);

    editList(project.dir, '[ ] T1', '[x] T1');
    editList(project.dir, 'Three', 'Three (skipped)');
    write(project.out, { green: '' });
    expect((await project.resume()).status).toBe(0);
    expect(project.prompt('Coder', 'T1..T4')).toContain('T1..T4 Lamp\n- T2 Two\n- T4 Four\n');
    expect(ticked(project.dir)).toEqual(['T1', 'T2', 'T4']);
    expect(git(project.dir, 'show', '--format=', '--name-only')).toBe('T1..T4.txt\ntasks.md\n');
  },
);

it("keeps like headings apart, and lets a group wait if one of its tasks becomes a person's", async () => {
  const tasks = list('# A', '## Tasks', 'T1 One', 'T2 Two', '# B', '## Tasks', 'T3 Three', 'T4 Sign');
  const project = unattended(tasks, { coder: `${WORK}; sed -i.bak 's/T4/& [MANUAL]/' tasks.md` });
  expect([(await project.run('--group', 'heading', '--no-review')).status, coded(project)]).toEqual([
    4,
    ['T1..T2'],
  ]);
  expect([(await project.resume()).status, ticked(project.dir)]).toEqual([4, ['T1', 'T2', 'T3']]);
});

it('opens the whole group again when a hook refuses its commit', async () => {
  const project = unattended(list('## Lamp', 'T1 One', 'T2 Two'));
  hook(project.dir, 'test -e "$OUT/green"');
  await project.run('--group', 'heading', '--commit', '--no-review', '--retries', '0');
  expect(ticked(project.dir)).toEqual([]);
  write(project.out, { green: '' });
  expect([(await project.resume()).status, ticked(project.dir)]).toEqual([0, ['T1', 'T2']]);
});

it("stops when an agent wipes a group's work and its ticks", async () => {
  const coder = `if [ "$KO_TASK_ID" = T3 ]; then git checkout -q . && git clean -qf; fi; ${WORK}`;
  const project = unattended(list('## Lamp', 'T1 One', 'T2 Two', '## Room', 'T3 Door'), { coder });
  const { stderr } = await project.run('--group', 'heading', '--no-review');
  expect([stderr, ticked(project.dir)]).toEqual([expect.stringContaining('T1..T2'), []]);
});
