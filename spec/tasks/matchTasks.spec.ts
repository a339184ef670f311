import { matchTasks } from '../../src/tasks/matchTasks';
import { parseTasks } from '../../src/tasks/parseTasks';

const list = (texts) => parseTasks(texts.replace(/^|\|/g, '\n- [ ] ')).tasks;
const match = (first, present) =>
  matchTasks(list(first), list(present))
    .map((task) => task?.description ?? '?')
    .join('|');

describe('a reworded task without an id', () => {
  it.each([
    ['keeps most of its words', 'A|Store sessions in MongoDB|B', 'A|store sessions in Postgres|B'],
    ['is written without spaces', '把会话存入文件', '把会话存入内存'],
    [
      'has neighbours that are reworded alike',
      'Add a red lamp|Add a blue lamp',
      'Add a pink lamp|Add a grey lamp',
    ],
  ])('is the same task when it %s', (_, first, present) => {
    expect(match(first, present)).toBe(present);
  });

  it.each([
    ['has wholly different words', 'A|Store sessions in MongoDB|B', 'A|Draw the logo|B', 'A|?|B'],
    ['has also moved', 'Store it in MongoDB|A|B', 'A|B|Store it in Postgres', '?|A|B'],
    ['could be either of two', 'Add a red lamp', 'Add a pink lamp|Add a grey lamp', '?'],
  ])('is gone when it %s', (_, first, present, expected) => {
    expect(match(first, present)).toBe(expected);
  });

  it('is told from a task that was added or deleted beside it', () => {
    expect(match('Store it in MongoDB', 'Draw the logo|Store it in Postgres')).toBe('Store it in Postgres');
    expect(match('Add the login page|Add the help page', 'Add the help page now')).toBe(
      '?|Add the help page now',
    );
  });
});
