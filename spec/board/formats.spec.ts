import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { harness, read } from '../support/exec';
import { git, write } from '../support/folders';
import { unattended } from '../support/unattended';
import { samples } from '../tasks/samples';
import { coded, editList, list, ticked } from './lists';

const WORK = 'echo "$KO_TASK_ID" >> "$KO_TASK_ID.txt"';
const under = (prefix, files) =>
  Object.fromEntries(Object.entries(files).map(([name, text]) => [`${prefix}/${name}`, text]));
const contents = (dir, files) =>
  Object.fromEntries(Object.keys(files).map((name) => [name, read(dir, name)]));

it.each(samples)(
  "puts back a lying agent's marks in a list of %s, and commits each task after a resume",
  async (format, name, withDone) => {
    const [open, half, done] = [1, 2, 3].map((count) => under('plans', withDone(count)));
    const project = unattended('', {
      files: open,
      coder: `${WORK}; [ -e "$OUT/honest" ] || cp -r "$OUT/plans" .`,
      reviewer: `case $KO_PROMPT in *"Add the timer"*) [ -e "$OUT/honest" ] || { echo '{"passed":false}'; exit; } ;; esac; echo '{"passed":true}'`,
    });
    write(project.out, done);
    const flags = ['--agent', 'script', '--commit', '--retries', '0'];
    const { status } = await harness(project.dir, ['run', 'plans', ...flags], project.env);
    const withoutAdded = (files) => JSON.stringify(files).replace(',\\n    \\"passes\\": false', '');
    expect([status, withoutAdded(contents(project.dir, open))]).toEqual([1, JSON.stringify(half)]);

    write(project.out, { honest: '' });
    const resumed = await project.resume();
    expect([resumed.status, contents(project.dir, open)]).toEqual([0, done]);
    expect(git(project.dir, 'log', '--format=%s', '-2')).toMatch(/timer\n.*dimmer/);
    expect(git(project.dir, 'status', '--porcelain')).toBe('');
    if (['bmad', 'headings'].includes(format))
      expect(project.prompt('Coder', '3')).toContain(`- plans/${name}`);
    expect(resumed.stdout).not.toMatch(/reworded|gone/);
  },
);

it('does not take the tick of a list that is not committed for lost work', async () => {
  const project = unattended('');
  const story = (passes) => `{"userStories":[{"id":"A","title":"One","passes":${passes}}]}`;
  write(project.dir, { 'prd.json': story(false) });
  const { status, stdout } = await harness(
    project.dir,
    ['run', 'prd.json', '--agent', 'script'],
    project.env,
  );
  expect([status, read(project.dir, 'prd.json')]).toEqual([0, story(true)]);
  expect(stdout).not.toMatch(/gone|git restore|git apply/);
});

it('keeps the files of a Backlog.md folder out of merges, and follows one that is renamed', async () => {
  const item = (id, status) => `---\nid: task-${id}\ntitle: '[P] Work ${id}'\nstatus: ${status}\n---\n`;
  const files = (status) => ({ 'b/task-1.md': item(1, status), 'b/task-2.md': item(2, status) });
  const project = unattended('', { files: files('To Do'), coder: `${WORK}; echo "A note" | tee -a b/*` });
  const flags = ['--agent', 'script', '--commit', '--parallel', '2', '--max-calls', '2'];
  await harness(project.dir, ['run', 'b', ...flags], project.env);
  renameSync(join(project.dir, 'b/task-2.md'), join(project.dir, 'b/task-2 - Work.md'));
  expect((await project.resume('--max-calls', '99')).status).toBe(0);
  expect([read(project.dir, 'b/task-1.md'), read(project.dir, 'b/task-2 - Work.md')]).toEqual(
    Object.values(files('Done')),
  );
});

it("tells an agent's notes to the next attempt, and takes back the status that it gave its task", async () => {
  const item = (status) =>
    `---\nid: task-1\ntitle: One\nstatus: ${status}\n---\n\n## Implementation Notes\n\n`;
  const coder = `${WORK}; sed 's/To Do/Deferred/' b/task-1.md > "$OUT/item"; echo Tried >> "$OUT/item"; cp "$OUT/item" b/task-1.md`;
  const project = unattended('', { files: { 'b/task-1.md': item('To Do') }, coder });
  const flags = ['--agent', 'script', '--retries', '1', '--check', 'false'];
  const { stdout } = await harness(project.dir, ['run', 'b', ...flags], project.env);
  expect(read(project.dir, 'b/task-1.md')).toBe(`${item('To Do')}Tried\nTried\n`);
  expect(project.prompt('Coder', 'task-1')).toMatch(/<notes>[^]*Tried/);
  expect(stdout).not.toContain('reworded');
});

it('leaves a task that has been given subtasks, and what depends on it, for the next run', async () => {
  const coder = `${WORK}; cp "$OUT/tasks.md" .`;
  const project = unattended(list('1. One', '2. Two', '3. Three (after Task 2)'), { coder });
  write(project.out, { 'tasks.md': list('1. One', '2. Two', '2.1 Half', '3. Three (after Task 2)') });
  const { status } = await project.run('--no-review');
  expect([status, coded(project), ticked(project.dir)]).toEqual([0, ['1'], ['1.']]);
});

describe('a skipped task', () => {
  it('is named and left open, and does not hold its parent', async () => {
    const tasks =
      '- [ ] 1. All\n  - [ ] 1.1 One\n  - [-] 1.2 Two (skipped: not needed)\n\nCheck:\n- [ ] Tidy\n';
    const project = unattended(tasks);
    const { status, stdout } = await project.run('--no-review');
    expect([status, coded(project), ticked(project.dir)]).toEqual([0, ['1.1'], ['1.', '1.1']]);
    expect(stdout).toMatch(/left out.*line 6[^]*1\.2: skipped/);

    await project.run('--no-review', '--only', '1.2');
    expect(coded(project)).toEqual(['1.1', '1.2']);
  });

  it('may become so during the run, and stop being so before a resume', async () => {
    const coder = `${WORK}; sed -i.bak 's/T2 Two/& (deferred)/' tasks.md`;
    const project = unattended(list('T1 One', 'T2 Two', 'T3 Three (deferred)', 'T4 [MANUAL] Sign'), {
      coder,
    });
    await project.run('--no-review');
    editList(project.dir, 'Three (deferred)', 'Three');
    await project.resume();
    expect(coded(project)).toEqual(['T1', 'T3']);
  });
});
