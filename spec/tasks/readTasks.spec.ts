import { truncateSync } from 'node:fs';
import { join } from 'node:path';
import { parseTasks, readTasks } from '../../src/tasks/parseTasks';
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
  expect(() => readTasks(dir)).toThrow(error('TASK_FILE_UNREADABLE', 'is a folder'));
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
