import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { filesOf, harness, read } from '../support/exec';
import { wrappedGit } from '../support/faultyGit';
import { git } from '../support/folders';
import { freePort } from '../support/pool';
import { describeWith, programPath } from '../support/programs';
import { unattended } from '../support/unattended';

const TASK = '- [ ] T1 [P] one\n';

function projectWith(script) {
  const project = unattended(TASK);
  project.env.PATH = wrappedGit(script);
  return project;
}

it('runs the command on the git that the specs were started with, in that kind of repository', async () => {
  const { dir, run } = unattended(TASK, { coder: 'git version > version' });
  await run();
  expect(read(dir, 'version')).toBe(execFileSync('git', ['version'], { encoding: 'utf8' }));
  expect(/refstorage=(\w+)/.exec(git(dir, 'config', '--list'))?.[1]).toBe(process.env.GIT_DEFAULT_REF_FORMAT);
});

it.each([
  ['2.9.5', 2],
  ['2.31.8', 2],
  ['2.30.1 (Apple Git-130)', 2],
  ['2.32.0', 0],
  ['2.100.0.rc1', 0],
  ['3.0.0', 0],
])('with --commit, and a git that says it is %s, ends with %d', async (version, status) => {
  const { run } = projectWith(`[ "$1" = version ] && exec echo 'git version ${version}'; exec git "$@"`);
  expect((await run('--commit')).status).toBe(status);
});

describe.each(['2.25', '2.31'])('git %s', (version) => {
  describeWith(`git${version}`)('is too old', () => {
    const project = () => projectWith(`exec '${programPath(`git${version}`)}' "$@"`);
    const refusal = expect.stringContaining(`need git 2.32 or later, and this is git ${version}.`);

    it.each([
      ['run', 'tasks.md', '--parallel=2'],
      ['run', 'tasks.md', '--commit'],
      ['ask', 'Add a file', '--commit'],
    ])('for %s %s %s, which is refused before any call', async (...args) => {
      const { dir, env, calls } = project();
      const before = filesOf(dir);
      const { status, stderr } = await harness(dir, [...args, '--agent', 'script'], env);
      expect([status, stderr, calls(), filesOf(dir)]).toEqual([2, refusal, [], before]);
    });

    it('for a worker that may edit', async () => {
      const { dir, env } = project();
      const queue = `redis://127.0.0.1:${await freePort()}`;
      const { status, stderr } = await harness(dir, ['worker', '--queue', queue, '--agent', 'script'], env);
      expect([status, stderr]).toEqual([2, refusal]);
    });

    // These gits cannot open a reftable repository at all.
    (process.env.GIT_DEFAULT_REF_FORMAT ? it.skip : it)(
      'for neither a plain run nor its replay',
      async () => {
        const [live, copy] = [project(), project()];
        const recording = join(live.out, 'run.jsonl');
        expect((await live.run('--record', recording)).status).toBe(0);
        expect((await copy.run('--replay', recording)).status).toBe(0);
        expect(filesOf(copy.dir)).toMatchObject({ 'T1.txt': 'T1\n', 'tasks.md': TASK.replace('[ ]', '[x]') });
      },
    );
  });
});
