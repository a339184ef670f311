import { appendFileSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { check, CodingAgent, defineHarness, inWorktree, remember, withCommit } from '@openharness/sdk';
import { defer, NEVER, of, throwError } from 'rxjs';
import { filesOf, read, until } from '../support/exec';
import { folder, git, repository } from '../support/folders';

/** Each run resumes the one before. The Coder appends its task to a file, unless `trouble` has other plans. */
function series(run, cwd = repository()) {
  const file = join(folder(), 'run.jsonl');
  const asked = [];
  const Work = defineHarness({ agents: { coder: CodingAgent }, cwd, record: file, resume: file, run });
  const create = (input, trouble = {}, options = {}) => {
    const runner = ({ input, cwd }) =>
      defer(() => {
        asked.push(input);
        if (trouble[input]) return trouble[input];
        appendFileSync(join(cwd, `${input}.txt`), input);
        return of({ kind: 'session_end', output: `did ${input}` });
      });
    return Work.create(input, { runner, ...options });
  };
  return { cwd, file, asked, create };
}

async function inOrder({ agents, task }, texts) {
  const summaries = [];
  for (const [i, text] of texts.entries())
    summaries.push((await task(`T${i}`, () => agents.coder.execute(text))).summary);
  return summaries;
}
const broken = throwError(() => new Error('broken'));

it('reuses finished calls, makes the rest, and leaves a recording that replays whole', async () => {
  const { cwd, file, asked, create } = series(inOrder);
  await expect(create(['a', 'b'], { b: broken }).run()).rejects.toThrow('broken');
  expect((await create(['a', 'b']).run()).result).toEqual(['did a', 'did b']);
  expect([asked, filesOf(cwd), existsSync(`${file}.earlier`)]).toEqual([
    ['a', 'b', 'b'],
    { 'a.txt': 'a', 'b.txt': 'b' },
    false,
  ]);

  const copy = folder();
  await defineHarness({
    agents: { coder: CodingAgent },
    run: inOrder,
    mode: 'replay',
    recording: file,
    cwd: copy,
  })
    .create(['a', 'b'])
    .run();
  expect(filesOf(copy)).toEqual(filesOf(cwd));
});

it('makes a call whose input has changed', async () => {
  const { asked, create } = series(inOrder);
  await create(['a', 'b']).run();
  await create(['c', 'b']).run();
  expect(asked).toEqual(['a', 'b', 'c']);
});

it('loses nothing when a resumed run dies before it has caught up', async () => {
  const { file, asked, create } = series(inOrder);
  await create(['a', 'b', 'c'], { c: broken })
    .run()
    .catch(() => {});
  await create(['a', 'b', 'c'], {}, { signal: AbortSignal.abort() })
    .run()
    .catch(() => {});
  writeFileSync(file, readFileSync(file).subarray(0, 10));
  await create(['a', 'b', 'c']).run();
  expect(asked).toEqual(['a', 'b', 'c', 'c']);
});

it('repeats a failure that the workflow went on from', async () => {
  const { asked, create } = series(({ agents }) =>
    agents.coder.execute('a').catch(() => agents.coder.execute('b')),
  );
  await create(undefined, { a: broken }).run();
  expect([(await create(undefined).run()).result.summary, asked]).toEqual(['did b', ['a', 'b']]);
});

it('refuses a recording whose run is still at work', async () => {
  const { asked, create } = series(inOrder);
  const first = create(['a'], { a: NEVER });
  const ended = first.run().catch(() => {});
  await until(() => asked.length > 0);
  await expect(create(['a']).run()).rejects.toMatchObject({ code: 'RUN_IN_PROGRESS' });
  first.abort();
  await ended;
  expect((await create(['a']).run()).result).toEqual(['did a']);
});

it('reuses what was remembered and checked, unless the command has changed', async () => {
  let counter = 0;
  const { cwd, create } = series(async (_, command) => [
    await remember('count', () => ++counter),
    (await check(command)).output,
  ]);
  const results = [];
  for (const command of ['echo a | tee -a log', 'echo a | tee -a log', 'echo b'])
    results.push((await create(command).run()).result);
  expect([results, read(cwd, 'log')]).toEqual([
    [
      [1, 'a'],
      [1, 'a'],
      [1, 'b'],
    ],
    'a\n',
  ]);
});

it("gives a user's own workflow worktrees and commits that survive a resume", async () => {
  const { cwd, asked, create } = series(async ({ agents, task }) => {
    const work = (id) =>
      task(id, () =>
        inWorktree(async () => {
          await agents.coder.execute(`${id}1`);
          await agents.coder.execute(`${id}2`);
        }),
      );
    await withCommit('Both', async () => {
      await work('a');
      await work('b');
    });
  });
  await expect(create(undefined, { b2: broken }).run()).rejects.toThrow('broken');
  await create(undefined).run();
  expect([asked, filesOf(cwd)]).toEqual([
    ['a1', 'a2', 'b1', 'b2', 'b2'],
    { 'a1.txt': 'a1', 'a2.txt': 'a2', 'b1.txt': 'b1', 'b2.txt': 'b2' },
  ]);
  expect(git(cwd, 'show', '--format=%s', '--name-only')).toBe('Both\n\na1.txt\na2.txt\nb1.txt\nb2.txt\n');
});
