import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { harness, read } from '../support/exec';
import { folder, repository } from '../support/folders';
import { thawJournal } from './thawJournal';

const FIXTURES = join(__dirname, 'fixtures/v1-lists');

it("replays a person's tasks, and a dependency on a later task, as the first release ran them", async () => {
  const cwd = folder();
  cpSync(join(FIXTURES, 'recording/project'), cwd, { recursive: true });
  const recording = join(FIXTURES, 'recording/recording.jsonl');
  const { status, stdout } = await harness(cwd, ['run', 'tasks.md', '--replay', recording, '--json']);
  const started = [...stdout.matchAll(/"topic":"task:start".*?"id":"(\w+)"/g)].map(([, id]) => id);
  expect([status, started]).toEqual([0, ['T001', 'T002', 'T003', 'T004', 'T005']]);
});

it('resumes such a list in file order, with no red check allowed and no work set aside', async () => {
  const cwd = repository();
  cpSync(join(FIXTURES, 'journal/project'), cwd, { recursive: true });
  const env = thawJournal(join(FIXTURES, 'journal'), cwd);

  // A second resume must still know which release began the run.
  await harness(cwd, ['resume', '--max-calls', '4'], env);
  const { stderr } = await harness(cwd, ['resume', '--max-calls', '99'], env);
  expect(read(env.OUT, 'calls').match(/(?<=Coder )\w+/g)).toEqual(['T002', 'T003', 'T004', 'T005']);
  expect([stderr, read(cwd, 'T004.txt')]).toEqual([
    expect.stringContaining('T004, T005 did not pass'),
    'begun\ntry 1\n',
  ]);
});
