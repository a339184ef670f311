import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { TaskMarks } from '../../src/tasks/TaskMarks';
import { readTasks } from '../../src/tasks/readTasks';
import { folder } from '../support/folders';
import { savedAs } from './savedAs';

const failed = (text) =>
  expect.objectContaining({ code: 'TICK_FAILED', message: expect.stringContaining(text) });

function open(content, dir = folder()) {
  const path = join(dir, 'tasks.md');
  fs.writeFileSync(path, content);
  return { path, first: readTasks(path) };
}

/** "A|# B|*C" is an open task, a heading and a ticked task. */
const list = (short) =>
  short
    .split('|')
    .map((item) => (item[0] === '#' ? item : item[0] === '*' ? `- [x] ${item.slice(1)}` : `- [ ] ${item}`))
    .join('\n');

describe('tick', () => {
  it.each(savedAs)('changes one character in %s', (_, save) => {
    const text = (mark) => `- [ ] T001 計画 🙂 \u0a0d\n\n  - [${mark}] T002 Use [ ] here\n`;
    const { path, first } = open(save(text('-')));
    new TaskMarks(path, first).tick(1);
    expect(fs.readFileSync(path)).toEqual(save(text('x')));
  });

  it('keeps bytes that are not UTF-8', () => {
    const { path, first } = open(Buffer.from('- [ ] Café\n- [ ] Thé', 'latin1'));
    new TaskMarks(path, first).tick(1);
    expect(fs.readFileSync(path, 'latin1')).toBe('- [ ] Café\n- [x] Thé');
  });

  it('replaces the file behind a link whole, keeping its mode', () => {
    const { path, first } = open('- [ ] A');
    const link = join(dirname(path), 'link.md');
    fs.symlinkSync(path, link);
    fs.chmodSync(path, 0o662);
    const before = fs.statSync(path);
    new TaskMarks(link, first).tick(0);
    expect(fs.readFileSync(path, 'utf8')).toBe('- [x] A');
    expect(fs.statSync(path).mode).toBe(before.mode);
    expect(fs.statSync(path).ino).not.toBe(before.ino);
    expect(fs.lstatSync(link).isSymbolicLink()).toBe(true);
    expect(fs.readdirSync(dirname(path))).toEqual(['link.md', 'tasks.md']);
  });

  it('does not write for a task that is ticked', () => {
    const { path, first } = open('- [X] A');
    fs.chmodSync(path, 0o444);
    new TaskMarks(path, first).tick(0);
    expect(fs.readFileSync(path, 'utf8')).toBe('- [X] A');
  });

  it('fails on a file that is read-only or gone', () => {
    const { path, first } = open('- [ ] T001 A');
    fs.chmodSync(path, 0o444);
    expect(() => new TaskMarks(path, first).tick(0)).toThrow(failed('read-only'));
    fs.rmSync(path);
    expect(() => new TaskMarks(path, first).tick(0)).toThrow(failed('does not exist'));
  });

  it.each([
    ['ids repeat', 'T1 A|T1 B', 1, 'T1 A|*T1 B'],
    ['id and text repeat', 'T1 A|T1 A|T1 A', 1, '# New|T1 A|*T1 A|T1 A|T2 B'],
    ['tasks were reordered', 'T1 A|T1 B|T2 C', 0, 'T2 C|T1 B|*T1 A'],
    ['it was reworded', 'T1 A|T1 B', 0, 'T1 B|*T1 Other'],
    ['it was renumbered', 'T1 A|T2 B', 1, 'T1 A|T2 New|*T3 B'],
    ['its twin was removed', '# One|A|# Two|A', 1, '# Two|*A'],
    ['a twin was added', 'B|A|C|A', 1, 'A|B|*A|C|A'],
    ['sections were swapped', '# One|A|# Two|A', 0, '# Two|A|# One|*A'],
    ['its heading was reworded', '# One|A|A', 1, '# One, begun|A|*A'],
    ['a plain list gained an id', 'A|B', 1, 'T001 New|A|*B'],
    ['a note was added to it', 'A|Add it|B', 1, 'A|*Add it (done)|B'],
  ])('finds the line when %s', (_, before, index, after) => {
    const { path, first } = open(list(before));
    fs.writeFileSync(path, list(after.replace('*', '')));
    new TaskMarks(path, first).tick(index);
    expect(fs.readFileSync(path, 'utf8')).toBe(list(after));
  });

  it.each([
    ['is gone', 'T1 A|T2 B', 0, 'T2 B'],
    ['is gone, and its id reused', 'T1 A|T2 B', 0, 'T1 B'],
    ['is gone, and its twin is not', '# One|A|# Two|A', 0, '# Two|A'],
    ['is one of two twins, of which one is left', 'T1 A|T1 A', 0, 'T1 A'],
    ['was replaced', 'A|Add login|B', 1, 'A|Add logout|B'],
  ])('fails and changes nothing when the task %s', (_, before, index, after) => {
    const { path, first } = open(list(before));
    fs.writeFileSync(path, list(after));
    expect(() => new TaskMarks(path, first).tick(index)).toThrow(failed('by hand'));
    expect(fs.readFileSync(path, 'utf8')).toBe(list(after));
  });

  it('finds any task among twins, whatever new tasks come between', () => {
    const dir = folder();
    const items = fc.array(fc.tuple(fc.constantFrom('T1 A', 'T1 B', 'T2 A'), fc.boolean()), { minLength: 1 });
    const property = fc.property(items, fc.nat(), (items, pick) => {
      const index = pick % items.length;
      const { path, first } = open(list(items.map(([text]) => text).join('|')), dir);
      const edited = items.map(
        ([text, add], at) => `${add ? 'T9 New|' : ''}${at === index ? '*' : ''}${text}`,
      );
      fs.writeFileSync(path, list(edited.join('|').replace('*', '')));
      new TaskMarks(path, first).tick(index);
      expect(fs.readFileSync(path, 'utf8')).toBe(list(edited.join('|')));
    });
    fc.assert(property, { seed: 1, numRuns: 50 });
  });
});

describe('restore', () => {
  it('puts back the first marks, and leaves the rest', () => {
    const { path, first } = open('- [-] T1 A\n- [X] T2 B\n- [ ] T3 C\n- [ ] T4 D\n- [X] T5 E\n- [ ] T6 F');
    fs.writeFileSync(path, '- [X] T5 E\n- [x] T1 A\n- [ ] T2 B\n- [x] T3 C\n- [x] T7 New\n- [x] T4 D');
    const changed = new TaskMarks(path, first).restore((index) =>
      index === 3 ? undefined : first.tasks[index].status,
    );
    expect(changed).toEqual(first.tasks.slice(0, 3));
    expect(fs.readFileSync(path, 'utf8')).toBe(
      '- [X] T5 E\n- [-] T1 A\n- [X] T2 B\n- [ ] T3 C\n- [x] T7 New\n- [x] T4 D',
    );
  });
});
