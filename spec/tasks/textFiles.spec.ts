import { join } from 'node:path';
import { readListFiles } from '../../src/tasks/textFiles';
import { folder, write } from '../support/folders';

afterEach(() => jest.restoreAllMocks());

it('reads again only the files of a list that have changed', () => {
  const dir = folder({ 'a.md': 'a', 'b.md': 'b' });
  jest.spyOn(Date, 'now').mockReturnValue(Date.now() + 60_000);
  const known = readListFiles(dir);
  write(dir, { 'b.md': 'new' });
  const [a, b] = readListFiles(dir, known);
  expect([a === known[0], b.text]).toEqual([true, 'new']);
});

it('reads a file again whose last change is so recent that another could leave its times the same', () => {
  const path = join(folder({ 'a.md': 'a' }), 'a.md');
  jest.spyOn(Date, 'now').mockReturnValue(Date.now());
  const known = readListFiles(path);
  expect(readListFiles(path, known)[0]).not.toBe(known[0]);
});
