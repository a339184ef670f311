import { truncateSync } from 'node:fs';
import { join } from 'node:path';
import { parseTasks } from '../../src/tasks/parseTasks';
import { readTasks } from '../../src/tasks/readTasks';
import { folder } from '../support/folders';
import { savedAs } from './savedAs';

const plan = '# 計画\n\n- [x] T001 Add 🙂\n  - [x] a step\n  - [ ] T002 [P] Test\n    it\n';
const file = (content) => join(folder({ 'tasks.md': content }), 'tasks.md');
const error = (code, text) => expect.objectContaining({ code, message: expect.stringContaining(text) });

it.each(savedAs)('reads the same tasks from %s', (_, save) => {
  expect(readTasks(file(save(plan)))).toEqual(parseTasks(plan));
});

it('drops the odd byte that `echo >>` adds to a UTF-16 file', () => {
  const bytes = Buffer.concat([Buffer.from('\uFEFF- [ ] T1 Two', 'utf16le'), Buffer.from('\n')]);
  expect(readTasks(file(bytes)).tasks[0].description).toBe('Two');
});

it('reads [X] as [x]', () => {
  expect(readTasks(file(plan.replaceAll('[x]', '[X]')))).toEqual(parseTasks(plan));
});

it('says why a path is not a task file', () => {
  const dir = folder({ 'a.png': Buffer.from([0x89, 0x50, 0, 0]), 'empty.md': '' });
  expect(() => readTasks(join(dir, 'no.md'))).toThrow(error('TASK_FILE_UNREADABLE', 'no.md does not exist'));
  expect(() => readTasks(dir)).toThrow(error('TASK_FILE_UNREADABLE', 'no task list was found'));
  expect(() => readTasks(join(dir, 'a.png'))).toThrow(error('TASK_FILE_UNREADABLE', 'is not text'));
  expect(() => readTasks(join(dir, 'a.png/b'))).toThrow(error('TASK_FILE_UNREADABLE', 'cannot be read'));
  expect(() => readTasks(join(dir, 'empty.md'))).toThrow(error('TASK_FILE_EMPTY', 'empty.md has no tasks'));
});

it('reads 10 MB, and refuses a byte more', () => {
  const path = file('- [ ] A\n\n'.padEnd(10 * 1024 * 1024, 'a'));
  expect(readTasks(path).tasks).toHaveLength(1);
  truncateSync(path, 10 * 1024 * 1024 + 1);
  expect(() => readTasks(path)).toThrow(error('TASK_FILE_TOO_LARGE', '10 MB'));
});

describe('a folder', () => {
  const [tasks, checklist] = ['- [ ] T001 Add it', '- [ ] It is simple'];
  const item = '---\nid: task-1\ntitle: Add it\nstatus: To Do\n---\n';

  it.each([
    [
      'tasks.md',
      { 'Tasks.md': tasks, 'plan.md': checklist, 'spec.md': tasks, 'checklists/a.md': tasks },
      'Tasks.md',
    ],
    ["Conductor's plan", { 'plan.md': '- [ ] Task: Add it', 'spec.md': checklist }, 'plan.md'],
    ['a list of any name', { 'monday.md': checklist, 'README.md': checklist, 'a.md': 'Prose' }, 'monday.md'],
    [
      'a Backlog.md project',
      { 'tasks/task-1 - A.md': item, 'completed/task-0 - B.md': item, 'decisions/decision-1.md': item },
      'tasks',
    ],
    ['Backlog.md tasks', { 'task-1 - A.md': item, 'readme.md': checklist }, undefined],
    [
      'a list further down',
      { '.taskmaster/tasks/tasks.json': '{"tasks":[{"title":"A"}]}' },
      '.taskmaster/tasks/tasks.json',
    ],
  ])('gives %s', (_, files, path) => {
    const list = readTasks(folder(files));
    expect([list.path, list.tasks.length]).toEqual([path, 1]);
  });

  it.each([
    [['prd.json', 'tasks.md'], { 'tasks.md': tasks, 'prd.json': '{}' }],
    [['plan.md', 'tasks.md'], { 'tasks.md': tasks, 'plan.md': tasks }],
    [['add-templates.md', 'fix-todo-page.md'], { 'add-templates.md': tasks, 'fix-todo-page.md': tasks }],
    [['a.md', 'broken.md'], { 'a.md': tasks, 'broken.md': `\`\`\`\n${tasks}` }],
    [['a.md', 'b.md'], { 'a.md': checklist, 'b.md': checklist }],
    [['1/tasks.md', '2/tasks.md'], { '1/tasks.md': tasks, '2/tasks.md': tasks }],
  ])('is refused, with their names, if it holds %j', (names, files) => {
    const dir = folder(files);
    const listing = names.map((name) => `\n  ${join(dir, name)}`).join('');
    expect(() => readTasks(dir)).toThrow(error('TASK_FILE_UNREADABLE', `Name one of them:${listing}`));
  });

  it('does not take the checklist of a plan for tasks that are not yet written', () => {
    const dir = folder({ 'spec.md': 'Prose', 'plan.md': checklist });
    expect(() => readTasks(dir)).toThrow(error('TASK_FILE_UNREADABLE', 'no task list was found'));
  });
});
