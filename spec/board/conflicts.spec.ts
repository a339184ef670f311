import { listFiles } from '../../src/board/findSharedFiles';
import { read } from '../support/exec';
import { git, write } from '../support/folders';
import { eventsOf, meet, unattended } from '../support/unattended';
import { coded, list } from './lists';

const ids = (count) => Array.from({ length: count }, (_, at) => `T${at + 1}`);
const tasks = (count) => list(...ids(count).map((id) => `${id} [P] task`));
const linesOf = (dir, file) => read(dir, file).trimEnd().split('\n').sort();

/** For each task, the others that were running as it started. */
function companyOf(stdout) {
  const [open, company] = [new Set(), {}];
  for (const { topic, id } of eventsOf(stdout)) {
    if (topic === 'task:start') company[id] = [...open];
    if (topic === 'task:start') open.add(id);
    if (topic === 'task:complete') open.delete(id);
  }
  return company;
}

it('redoes only the first losers when every task adds to one file, and shows each its diff', async () => {
  const coder = `${meet(5)}; echo "line of $KO_TASK_ID" >> CHANGELOG.md; grep -qx "+line of $KO_TASK_ID" "$KO_PROMPT_FILE" && echo >> "$OUT/shown"; true`;
  const made = unattended(tasks(8), { coder, files: { 'CHANGELOG.md': '' } });
  const { status, stdout } = await made.run('--parallel', '5', '--no-review', '--retries', '0');
  expect([status, linesOf(made.dir, 'CHANGELOG.md')]).toEqual([0, ids(8).map((id) => `line of ${id}`)]);
  expect([coded(made).length, read(made.out, 'shown').length]).toEqual([8 + 4, 4]);
  expect(stdout.match(/! .*"CHANGELOG.md merge=union"/g)).toHaveLength(1);
});

it('runs tasks at once again when the conflicts have stopped', async () => {
  const together =
    'touch "$OUT/$KO_TASK_ID"; until [ -e "$OUT/T5" ] && [ -e "$OUT/T6" ]; do sleep 0.02; done';
  const coder = `case $KO_TASK_ID in T1|T2) ${meet(2)}; echo $KO_TASK_ID >> shared;; T5|T6) ${together};; esac; touch $KO_TASK_ID`;
  const made = unattended(tasks(6), { coder, files: { shared: '' } });
  const { status } = await made.run('--parallel', '2', '--no-review', '--retries', '0', '--timeout', '30s');
  expect([status, coded(made).length]).toEqual([0, 7]);
});

it.each(['.gitattributes', '.git/info/attributes'])('merges by merge=union in %s', async (file) => {
  const coder = `${meet(3)}; echo $KO_TASK_ID >> log.txt; echo $KO_TASK_ID >> new.txt`;
  const words = list(...ids(3).map((id) => `${id} [P] Add to log.txt`));
  const made = unattended(words, { coder, files: { 'log.txt': 'Start\n' } });
  write(made.dir, { [file]: '*.txt merge=union\n' });
  const { status } = await made.run('--parallel', '3', '--no-review', '--commit', '--timeout', '30s');
  expect([status, coded(made).length]).toEqual([0, 3]);
  expect([linesOf(made.dir, 'log.txt'), linesOf(made.dir, 'new.txt')]).toEqual([
    ['Start', ...ids(3)],
    ids(3),
  ]);
  expect(git(made.dir, 'log', '-3', '--format=', '--numstat', 'log.txt')).toBe('1\t0\tlog.txt\n'.repeat(3));
});

it('lets a task wait for one that names the same file, and gives its slot to another', async () => {
  const words = ['Edit `src/a.ts`, as in plan.md', 'Fix a.ts.', 'Edit lib/a.js, as in plan.md'];
  const made = unattended(list(...words.map((text, at) => `T${at + 1} [P] ${text}`)), {
    files: { 'plan.md': 'The plan\n' },
  });
  const company = companyOf((await made.run('--parallel', '2', '--no-review', '--json')).stdout);
  expect(company).toEqual({ T1: [], T3: ['T1'], T2: expect.not.arrayContaining(['T1']) });
});

it.each([
  ['Create User model in src/models/user.py.', ['src/models/user.py']],
  ['Update **README.md**, `./Makefile` and (.gitignore)', ['README.md', 'Makefile', '.gitignore']],
  ['See [the guide](docs/guide.md#L3) and app/[id]/page.tsx:12', ['docs/guide.md', 'app/[id]/page.tsx']],
  [
    'In app/(auth)/page.tsx, [a.ts], src/a.py::f, b.R—and 在src/c.go中',
    ['app/(auth)/page.tsx', 'a.ts', 'src/a.py', 'b.R', 'src/c.go'],
  ],
  ['Wrap user.id in React.memo, call res.json() and write 说明.md', []],
  ['Port main.c and lib/x.h', ['main.c', 'lib/x.h']],
  ['Use Node.js 20.1, e.g. v2.0.x, i.e. and/or console.log... in src/', []],
  ['Fetch https://example.com/a.json from example.com, or ../a.ts', []],
])('finds the files in "%s"', (description, files) => {
  expect(listFiles({ description, details: '' })).toEqual(files);
});
