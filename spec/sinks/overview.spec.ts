import { askUser, HarnessError } from '@openharness/sdk';
import { buildSync } from 'esbuild';
import { merge, NEVER, throwError } from 'rxjs';
import { formatCounts } from '../../src/sinks/overview/counts';
import { RunOverview } from '../../src/sinks/overview/RunOverview';
import { fail, prepare } from '../report/journals';
import { folder } from '../support/folders';

/** Feeds the overview as the page does, with events that have been through JSON. */
async function overviewOf(run, { on = {}, ...options }: Record<string, unknown> = {}) {
  const { harness } = prepare(folder(), run, options);
  const overview = new RunOverview();
  harness.on('*', (event) => {
    overview.add({ ...JSON.parse(JSON.stringify(event)), timestamp: event.timestamp });
    on[event.topic]?.(harness, overview);
  });
  await harness.run().catch(() => {});
  return overview;
}

const hang = () => new Promise(() => {});
const standing = ({ outcome, counts }: RunOverview) => `${outcome}: ${formatCounts(counts)}`;

it('needs nothing of Node', () => {
  const entryPoints = [require.resolve('../../src/sinks/overview/RunOverview')];
  expect(buildSync({ entryPoints, bundle: true, write: false, platform: 'browser' }).errors).toEqual([]);
});

it('takes the tasks that Ctrl-C ends as stopped', async () => {
  const run = ({ task, emit }) => (emit('harness:plan', { tasks: ['A', 'B'] }), task('A', hang));
  const overview = await overviewOf(run, { on: { 'task:start': (harness) => harness.abort() } });
  expect(standing(overview)).toBe('interrupted: 0/2 passed, 0 failed, 1 stopped, 1 not run');
});

it('takes a task that the budget ends as stopped, and also those that fall with it', async () => {
  const spent$ = throwError(() => new HarnessError('BUDGET_REACHED', 'Spent.'));
  const overview = await overviewOf(({ task }) => merge(NEVER.pipe(task('A')), spent$.pipe(task('B'))));
  expect(standing(overview)).toBe('stopped: 0/2 passed, 0 failed, 2 stopped');
});

it('shows a task as skipped as soon as a command names it, and whether the run is paused', async () => {
  const seen = [];
  const run = async ({ task, emit }) => {
    emit('harness:plan', { tasks: ['A', 'B'] });
    await task('A', () => new Promise(setImmediate));
    await task('B', hang).catch(() => {});
  };
  const on = {
    'harness:plan': (harness) => (
      harness.send({ kind: 'cancel', taskId: 'B' }),
      harness.send({ kind: 'pause' })
    ),
    'task:complete': (_, { counts, isPaused }) => seen.push(counts.skipped, isPaused),
  };
  expect(standing(await overviewOf(run, { on }))).toBe('complete: 1/2 passed, 0 failed, 1 skipped');
  expect(seen).toEqual([1, true]);
});

it('keeps the question at which a run parks, and not one that was answered', async () => {
  const run = async ({ task }) => {
    await askUser('first', { text: 'One?' });
    await task('A', () => askUser('second', { text: 'Two?' }));
  };
  const answer = (harness, { questions }) =>
    questions[0].id === 'first' && harness.send({ kind: 'answer', id: 'first', value: 1 });
  const overview = await overviewOf(run, { unanswered: 'park', on: { 'harness:question': answer } });
  expect(standing(overview)).toBe('waiting: 0/1 passed, 0 failed, 1 waiting');
  expect(overview.questions).toMatchObject([{ id: 'second', key: expect.any(String) }]);
});

it('takes a plan that is not approved, and tasks that only the result names, as waiting', async () => {
  const unapproved = await overviewOf(() => Promise.reject(new HarnessError('NOT_APPROVED', 'No.')));
  expect([unapproved.outcome, unapproved.awaitsApproval]).toEqual(['waiting', true]);
  expect(standing(await overviewOf(async () => ({ waiting: ['A'] })))).toBe(
    'waiting: 0/1 passed, 0 failed, 1 waiting',
  );
});

it('does not undo what has passed when a resume ends before it gets there', async () => {
  const cwd = folder();
  const run =
    (isResume) =>
    async ({ task }) => (isResume || (await task('A', async () => 1)), fail());
  const { journal, harness } = prepare(cwd, run(false));
  await harness.run().catch(() => {});
  expect(standing(await overviewOf(run(true), { journal, resume: journal.recording }))).toBe(
    'failed: 1/1 passed, 0 failed',
  );
});
