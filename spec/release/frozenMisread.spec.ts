import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { harness, read } from '../support/exec';
import { folder, repository } from '../support/folders';
import { thawJournal } from './thawJournal';

const FIXTURES = join(__dirname, 'fixtures/v1-misread');
const ALL_TICKED = read(FIXTURES, 'recording/project/tasks.md').replaceAll('[ ]', '[x]');

it('replays a list as the first release misread it, with the ids that it gave', async () => {
  const cwd = folder();
  cpSync(join(FIXTURES, 'recording/project'), cwd, { recursive: true });
  const flags = [
    '--replay',
    join(FIXTURES, 'recording/recording.jsonl'),
    '--json',
    '--only',
    't-63ff,t-7d52,t-c6db',
  ];
  const { status, stdout } = await harness(cwd, ['run', 'tasks.md', ...flags]);
  const started = [...stdout.matchAll(/"topic":"task:start".*?"id":"([\w-]+)"/g)].map(([, id]) => id);
  expect([status, started]).toEqual([0, ['t-195e', 't-7d52', 't-c6db']]);
});

it('resumes it with its steps as tasks', async () => {
  const cwd = repository();
  cpSync(join(FIXTURES, 'journal/project'), cwd, { recursive: true });
  const env = thawJournal(join(FIXTURES, 'journal'), cwd);

  const { status } = await harness(cwd, ['resume', '--max-calls', '99'], env);
  expect(read(env.OUT, 'calls').match(/(?<=Coder ).+/g)).toEqual(['t-7d52', 't-c6db']);
  expect([status, read(cwd, 'tasks.md')]).toEqual([0, ALL_TICKED]);
});
