import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { readTasks } from '../../src/tasks/readTasks';
import { TaskMarks } from '../../src/tasks/TaskMarks';
import { folder, write } from '../support/folders';
import { samples } from './samples';
import { savedAs } from './savedAs';

const mapFiles = (files, change) =>
  Object.fromEntries(Object.entries(files).map(([name, text]) => [name, change(text, name)]));
const bytesIn = (dir, files) => mapFiles(files, (_, name) => readFileSync(join(dir, name)));
const TASKS = [
  { description: expect.stringMatching(/Add the switch$/), status: 'complete' },
  { description: expect.stringMatching(/Add the dimmer 🙂$/), status: 'pending' },
  { description: expect.stringMatching(/Add the timer$/), status: 'pending' },
];

describe.each(samples)('a list in the format %s', (format, name, withDone) => {
  // In YAML, only a dash starts an item.
  const ways = savedAs.filter(([way]) => !(format === 'backlog' && way.endsWith('bullets')));

  it.each(ways)('is read from %s, and ticked with no other byte changed', (_, save) => {
    const dir = folder(mapFiles(withDone(1), save));
    const list = readTasks(join(dir, name));
    expect(list).toMatchObject({ format, tasks: TASKS });

    const marks = new TaskMarks(join(dir, name), list);
    for (const done of [2, 3]) {
      marks.tick(done - 1);
      expect(bytesIn(dir, withDone(1))).toEqual(mapFiles(withDone(done), save));
    }
    const ticked = readTasks(join(dir, name)).tasks;
    expect(ticked.map(({ id, status }) => [id, status])).toEqual(
      list.tasks.map(({ id }) => [id, 'complete']),
    );
  });

  it('is read in other letter case', () => {
    const shout = (text) =>
      text.replace(/task(?=s? \/|[: ])|subtasks|\[x\]|"\w+"(?= ?:)|^\w+:|done/gim, (word) =>
        word.toUpperCase(),
      );
    expect(readTasks(join(folder(mapFiles(withDone(1), shout)), name))).toMatchObject({
      format,
      tasks: TASKS,
    });
  });

  it.each([
    ['the run that saw them', true],
    ['a later run', false],
  ])('has its marks put back by %s', (_, hasSeen) => {
    const dir = folder(withDone(1));
    const list = JSON.parse(JSON.stringify(readTasks(join(dir, name))));
    const marks = new TaskMarks(join(dir, name), list);
    if (hasSeen) marks.read();
    write(dir, withDone(3));
    expect(marks.restore((at) => list.tasks[at].status)).toEqual(list.tasks.slice(1));
    // A field that someone has added stays, with the value that opens it.
    const expected = mapFiles(withDone(1), (text) =>
      text.replace('"priority": 3', '$&,\n    "passes": false'),
    );
    expect(mapFiles(bytesIn(dir, expected), String)).toEqual(expected);
  });

  it('is ticked in the right place after an edit', () => {
    const dir = folder(withDone(1));
    const marks = new TaskMarks(join(dir, name), readTasks(join(dir, name)));
    marks.read();
    const edit = (text) => text.replace('Add the switch', 'Add a much larger switch').replace('🙂', 'too');
    write(dir, mapFiles(withDone(1), edit));
    marks.tick(1);
    expect(mapFiles(bytesIn(dir, withDone(1)), String)).toEqual(mapFiles(withDone(2), edit));
  });
});

it("takes back an agent's tick of one step, and keeps the user's from before", () => {
  const plan = (marks) =>
    `### Task 1: A\n${[...marks].map((mark, at) => `- [${mark}] step ${at}\n`).join('')}`;
  const dir = folder({ 'plan.md': plan('   ') });
  const list = readTasks(join(dir, 'plan.md'));
  write(dir, { 'plan.md': plan('x  ') });
  const marks = new TaskMarks(join(dir, 'plan.md'), list);
  marks.read();
  write(dir, { 'plan.md': plan('xx ') });
  marks.restore(() => 'pending');
  expect(readFileSync(join(dir, 'plan.md'), 'utf8')).toBe(plan('x  '));
});

it('adds a mark after bytes that are not UTF-8', () => {
  const latin1 = (text) => Buffer.from(text, 'latin1');
  const path = join(folder({ 'plan.md': latin1('### Task 1: Café\n### Task 2: Thé\n') }), 'plan.md');
  new TaskMarks(path, readTasks(path)).tick(1);
  const parts = [latin1('### Task 1: Café\n### Task 2: Thé'), Buffer.from(' ✅\n')];
  expect(readFileSync(path)).toEqual(Buffer.concat(parts));
});
