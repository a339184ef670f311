import { join } from 'node:path';
import { parseTasks } from '../../src/tasks/parseTasks';
import { readTasks } from '../../src/tasks/readTasks';
import { TaskMarks } from '../../src/tasks/TaskMarks';
import { read } from '../support/exec';
import { folder, write } from '../support/folders';

const parse = (value) => parseTasks(JSON.stringify(value, null, 1), 'list.json');
const pick = ({ tasks }, key) => tasks.map((task) => task[key]);
const refusal = (text) =>
  expect.objectContaining({ code: 'TASK_FILE_UNSUPPORTED', message: expect.stringMatching(text) });

describe('prd.json', () => {
  const story = (id, more) => ({ id, title: `Story ${id}`, passes: false, ...more });

  it('runs by priority, then by place, and each story after those that it depends on', () => {
    const userStories = [
      story('A'),
      story('B', { priority: 10 }),
      story('C', { priority: 2, dependsOn: ['B', 'Z'] }),
      story('D', { priority: 1 }),
      story('E', { priority: 'P1' }),
    ];
    const list = parse({ userStories });
    expect(pick(list, 'id')).toEqual(['D', 'E', 'B', 'C', 'A']);
    expect([list.tasks[3].dependsOn, list.warnings]).toEqual([
      ['B'],
      [expect.stringMatching(/^Line 14: .* Z,/)],
    ]);
  });

  it('tells agents all that a story and its project say', () => {
    const more = { description: 'As a reader', acceptanceCriteria: ['It dims', 'It is quiet'], notes: '' };
    expect(parse({ project: 'Lamp', description: 'A light', userStories: [story('A', more)] })).toMatchObject(
      {
        preamble: 'Lamp\n\nA light',
        tasks: [{ details: 'As a reader\n\nAcceptance criteria:\n- It dims\n- It is quiet' }],
      },
    );
  });

  it('warns of stories in another array', () => {
    expect(parse({ userStories: [story('A')], bugs: [story('B')] }).warnings).toEqual([
      expect.stringContaining('"bugs"'),
    ]);
  });

  it('may be a bare array, and only `true` is done', () => {
    const list = parse(
      [true, 'skipped', 'escalated'].map((passes) => ({ description: `${passes}`, passes })),
    );
    expect([pick(list, 'status'), pick(list, 'skipped')]).toEqual([
      ['complete', 'pending', 'pending'],
      [false, true, false],
    ]);
  });

  it.each([
    ['{\n"userStories": [\n{"id": 1 "title": "A"}]}', /line 3: this is not valid JSON \(comma expected\)/],
    ['{"userStories": [\n{"id": 1}]}', /line 2: this task has no title/],
    ['{"name": "a package"}', /line 1: it is not clear which are the tasks/],
    ['['.repeat(200_000), /nested too deeply/],
  ])('is refused with its line (%#)', (text, message) => {
    expect(() => parseTasks(text, 'prd.json')).toThrow(refusal(message));
  });
});

describe("Task Master's tasks.json", () => {
  const task = (id, more?) => ({ id, title: `Work ${id}`, status: 'pending', ...more });

  it('has subtasks, which name their siblings by number and others in full', () => {
    const subtasks = [task(1, { dependencies: [2] }), task(2, { dependencies: ['2.1'] })];
    const list = parse({ tasks: [task(1, { subtasks }), task(2, { subtasks: [task(1)] })] });
    expect(list.tasks.map(({ id, parent, dependsOn }) => [id, parent, dependsOn])).toEqual([
      ['2', undefined, []],
      ['2.1', 0, []],
      ['1', undefined, []],
      ['1.2', 2, ['2.1']],
      ['1.1', 2, ['1.2']],
    ]);
  });

  it('waits for the review of a task whose subtasks are done', () => {
    const list = parse({ tasks: [task(1, { status: 'review', subtasks: [task(1, { status: 'done' })] })] });
    expect(list.tasks.map(({ id, parent, manual }) => [id, parent, manual])).toEqual([
      ['1.1', undefined, false],
      ['1', undefined, true],
    ]);
  });

  it("does not skip subtasks for their parent's tick during a run, which may be an agent's", () => {
    const text = (status) => JSON.stringify({ tasks: [task(1, { status, subtasks: [task(1)] })] });
    const dir = folder({ 'tasks.json': text('pending') });
    const marks = new TaskMarks(join(dir, 'tasks.json'), readTasks(dir));
    write(dir, { 'tasks.json': text('done') });
    expect(pick(marks.readList().list, 'skipped')).toEqual([false, false]);
  });

  it('runs no other tag in place of one that is empty', () => {
    const tags = JSON.stringify({ lamp: { tasks: [] }, master: { tasks: [task(1)] } });
    const list = readTasks(folder({ 'tasks/tasks.json': tags, 'state.json': '{"currentTag": "lamp"}' }));
    expect(pick(list, 'optional')).toEqual([true]);
  });

  it('refuses endless subtasks', () => {
    const text = `{"tasks":[${'{"title":"A","subtasks":['.repeat(21)}${']}'.repeat(21)}]}`;
    expect(() => parseTasks(text)).toThrow(refusal(/nested 20 deep/));
  });

  it('warns of a cycle', () => {
    const list = parse({ tasks: [task(1, { dependencies: [2] }), task(2, { dependencies: [1] })] });
    expect(list.warnings).toEqual([expect.stringContaining('makes a cycle')]);
  });

  it('skips what is cancelled, deferred or under a done task, and waits for what is blocked or in review', () => {
    const tasks = ['cancelled', 'deferred', 'blocked', 'review', 'done'].map((status, id) =>
      task(id, { status }),
    );
    tasks[4].subtasks = [task(1)];
    const list = parse({ tasks });
    expect([pick(list, 'skipped'), pick(list, 'manual')]).toEqual([
      [true, true, false, false, false, true],
      [false, false, true, true, false, false],
    ]);
  });

  it.each([
    [{}, ['lamp:1', '1']],
    [{ 'state.json': '{"currentTag": "lamp"}' }, ['1', 'master:1']],
  ])('runs only the tag that is in use (%#)', (files, ids) => {
    const tags = JSON.stringify({ lamp: { tasks: [task(1)] }, master: { tasks: [task(1)] } });
    const list = readTasks(folder({ 'tasks/tasks.json': tags, ...files }));
    expect([pick(list, 'id'), pick(list, 'phase')]).toEqual([ids, ['lamp', 'master']]);
    expect(pick(list, 'optional')).toEqual(ids.map((id) => id !== '1'));
    expect(list.warnings).toEqual([expect.stringContaining('use-tag')]);
  });
});

describe('Backlog.md', () => {
  const item = (id, more = '', status = 'To Do') =>
    `---\nid: ${id}\ntitle: Work\nstatus: ${status}\n${more}\n---\n`;

  it('orders a folder by ordinal and id, with parents and dependencies however they are spelled', () => {
    const list = readTasks(
      folder({
        'tasks/back-2.md': item('BACK-2', 'dependencies: [task-010, BACK-1, back-99]'),
        'tasks/back-10.md': item('BACK-10'),
        'tasks/back-10.10.md': item('BACK-10.10', 'parent_task_id: task-10'),
        'tasks/back-10.9.md': item('BACK-10.9', 'parent_task_id: BACK-10'),
        'tasks/back-30.md': item('BACK-30', 'ordinal: 1000', "Won't Do"),
        'tasks/notes.md': '- [ ] No task',
        'completed/back-1 - Old.md': item('BACK-1', '', 'Done'),
      }),
    );
    expect(list.tasks).toMatchObject([
      { id: 'BACK-30', skipped: true, file: 'back-30.md' },
      { id: 'BACK-10' },
      { id: 'BACK-10.9', parent: 1 },
      { id: 'BACK-10.10', parent: 1 },
      { id: 'BACK-2', dependsOn: ['BACK-10'] },
    ]);
    expect(list.warnings).toEqual([
      expect.stringMatching(/^back-2.md, line 1: .* back-99,/),
      expect.stringMatching(/^notes.md, line 1: .* left out/),
    ]);
  });

  it("reads and writes the project's own status for done", () => {
    const dir = folder({
      'config.yml': 'project_name: Lamp\nstatuses:\n  - Offen\n  - Fertig\n  - Blocked\n',
      'tasks/task-1.md': item('task-1', '', 'fertig'),
      'tasks/task-2.md': item('task-2', '', 'Offen'),
    });
    const list = readTasks(join(dir, 'tasks'));
    new TaskMarks(join(dir, 'tasks'), list).tick(1);
    expect(pick(list, 'status')).toEqual(['complete', 'pending']);
    expect(read(dir, 'tasks/task-2.md')).toBe(item('task-2', '', 'Fertig'));
  });

  it('gives agents the description and the criteria, and names the other open boxes', () => {
    const body =
      '## Description\n\nDim it.\n\n## Acceptance Criteria\n- [ ] #1 Dark\n## Definition of Done\n- [ ] #1 Tidy';
    expect(parseTasks(item('task-1', 'created_date: 2026-01-02') + body)).toMatchObject({
      tasks: [{ details: body }],
      openLeftOut: [{ line: 14 }],
    });
  });

  it('does a parent with criteria of its own after its subtasks', () => {
    const criteria = '## Acceptance Criteria\n- [ ] #1 It all works';
    const files = {
      'task-1.md': item('task-1') + criteria,
      'task-1.1.md': item('task-1.1', 'parent_task_id: task-1'),
    };
    expect(
      readTasks(folder(files)).tasks.map(({ id, parent, dependsOn }) => [id, parent, dependsOn]),
    ).toEqual([
      ['task-1.1', undefined, []],
      ['task-1', undefined, ['task-1.1']],
    ]);
  });

  it('takes the last status for done, as the tool does', () => {
    const files = {
      'tasks/task-1.md': item('task-1', '', 'In Progress'),
      'tasks/task-2.md': item('task-2', '', 'Review'),
    };
    const list = readTasks(
      folder({ ...files, 'config.yml': 'statuses: ["To Do", "In Progress", "Review"]' }),
    );
    expect(pick(list, 'status')).toEqual(['pending', 'complete']);
  });

  it('advises naming the folder only when one file is named', () => {
    const text = item('task-2', 'dependencies: [task-1]');
    expect(parseTasks(text).warnings).toEqual([expect.stringContaining('name the whole folder')]);
    const others = [
      readTasks(folder({ 'task-2.md': text })),
      parse([{ title: 'A', passes: false, dependsOn: ['task-1'] }]),
    ];
    for (const { warnings } of others)
      expect(warnings).toEqual([expect.stringContaining('no task has the id task-1')]);
  });

  it('refuses front matter that it would misread', () => {
    const text = item('task-1').replace('Work', 'Lamp: dim it');
    expect(() => parseTasks(text, 'a.md')).toThrow(refusal(/^a.md, line 3: .*double quotes/));
  });

  it('is not a list of checkboxes that has such front matter', () => {
    expect(
      pick(parseTasks(`${item('WP1', 'created_date: 2026-01-02')}- [ ] T001 A\n- [ ] T002 B`), 'id'),
    ).toEqual(['T001', 'T002']);
  });
});
