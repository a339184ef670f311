import { appendFileSync } from 'node:fs';
import { askUser } from '@openharness/sdk';
import { formatRuns, formatStatus, listRuns, readStatus } from '../../src/report';
import { until } from '../support/exec';
import { folder } from '../support/folders';
import { fail, journalOf, prepare } from './journals';

it('shows the live run, though a later one has ended: its pause, its wait and its question', async () => {
  const cwd = folder();
  const { journal, harness } = prepare(cwd, ({ task, emit }) =>
    task('A', () => {
      emit('harness:status', { message: 'The Coder waits.', until: new Date(Date.now() + 3_600_000) });
      return askUser('to prod', { text: 'Deploy?' });
    }),
  );
  const ended = harness.run();
  await journalOf(cwd, fail);
  harness.send({ kind: 'pause' });
  await until(() => readStatus(cwd).paused);

  const status = readStatus(cwd);
  const { key } = status.questions[0];
  expect(formatStatus(status)).toEqual([
    `The run ${journal.id} (run flow.ts) is paused. To go on: harness continue`,
    expect.stringMatching(/^Started /),
    '0/1 passed, 0 failed, 1 running',
    'Running:',
    expect.stringMatching(/^ {2}\[A\] \(\S+s\)$/),
    '[A] The Coder waits.',
    '? [A] Deploy?',
    `  harness answer ${key} ANSWER`,
  ]);
  harness.send({ kind: 'answer', id: key, value: true });
  await ended;
  expect(() => readStatus(cwd)).toThrow(/^No run is at work\. The last one, \S+, failed\./);
});

it('shows the latest run if it has parked', async () => {
  const cwd = folder();
  await journalOf(cwd, () => askUser('deploy', { text: 'Deploy?' }), { unanswered: 'park' });
  expect(formatStatus(readStatus(cwd)).join('\n')).toMatch(
    /waits for a person\.[^]*harness answer deploy ANSWER$/,
  );
});

it('lists runs, latest first, and a damaged one among them', async () => {
  const cwd = folder();
  const good = await journalOf(cwd, ({ task, agents }) => task('A', () => agents.coder.ask('x')));
  const bad = await journalOf(cwd, fail);
  appendFileSync(bad.recording, 'rubbish\n');
  expect(formatRuns(listRuns(cwd)).slice(1)).toEqual([
    expect.stringMatching(`^${bad.id} +- +unreadable`),
    expect.stringMatching(`^${good.id} .* complete +1/1 passed, 0 failed +\\$0.25 +\\S+s +run flow.ts$`),
    expect.stringContaining('line 4 is damaged'),
  ]);
});
