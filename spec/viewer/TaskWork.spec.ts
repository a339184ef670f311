import { join } from 'node:path';
import { defer, NEVER, of } from 'rxjs';
import { codingWorkflow, type Runner } from '../../src';
import { netChange } from '../../src/viewer/browser/diff/netChange';
import { Timeline } from '../../src/viewer/browser/model/Timeline';
import { folder, repository, write } from '../support/folders';

/** Runs T1, whose Coder writes `files`, or else is skipped. Each run resumes the one before. */
function project(parallel) {
  const cwd = repository({ 'tasks.md': '- [ ] T1 [P] One\n' });
  const record = join(folder(), 'run.jsonl');
  return async (...attempts) => {
    const timeline = new Timeline();
    const runner: Runner = (request) =>
      defer(() => {
        const files = attempts.shift();
        if (!files) return (harness.send({ kind: 'cancel', taskId: 'T1' }), NEVER);
        write(request.cwd, files);
        return of({ kind: 'session_end', output: 'Done.' } as const);
      });
    const input = { tasksPath: 'tasks.md', parallel, review: false, keepGoing: true, checks: ['test -e b'] };
    const harness = codingWorkflow
      .create({ ...input, retries: attempts.length - 1 }, { cwd, runner, record, resume: record })
      .on('*', (event) => timeline.add(event));
    await harness.run().catch(() => undefined);
    const { work } = [...timeline.tasks.values()][0];
    const paths = (patches) => netChange(patches).map(({ path }) => path);
    return {
      net: paths(work!.patches),
      lost: work!.thrownAway.map(({ loss, patches }) => [loss, ...paths(patches)]),
    };
  };
}

it('marks the work of a task that is skipped in the folder as set aside', async () => {
  expect(await project(1)({ a: 'a\n' }, undefined)).toEqual({ net: [], lost: [['set aside', 'a']] });
});

it.each([
  ['in the folder', 1],
  ['in a worktree', 2],
])('counts work %s that was set aside as kept once a resume gives it back', async (_, parallel) => {
  const run = project(parallel);
  expect(await run({ a: 'a\n' })).toEqual({ net: [], lost: [['set aside', 'a']] });
  expect(await run({ b: 'b\n' })).toEqual({ net: ['a', 'b'], lost: [] });
});

it('takes the worktree of a skipped task as never merged', async () => {
  expect(await project(2)({ a: 'a\n' }, undefined)).toEqual({ net: [], lost: [['unmerged', 'a']] });
});
