import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { read } from '../support/exec';
import { git, write } from '../support/folders';
import { HANG_ONCE, meet, unattended } from '../support/unattended';
import { coded, COUNT, hook, list } from './lists';

const FLAGS = ['--parallel', '4', '--no-review', '--retries', '0'];
const count = (out, file) => (existsSync(join(out, file)) ? read(out, file).length : 0);

describe('a reused worktree', () => {
  const SETUP =
    'echo >> "$OUT/setups"; mkdir -p modules/empty; cp package.json modules/; echo made > generated';
  // All that a task can see. A new checkout has other times and another commit.
  const LOOK = `{ find . .. -maxdepth 1 | sort; find . -name .git -prune -o -printf '%p %m %l\\n' | sort; cat * .env modules/* src/*; git status -s; git stash list; git branch | cut -c1; git config -l --local; git diff; ls .git/hooks; } 2>/dev/null > "$OUT/$KO_TASK_ID"`;

  /** T2 follows T1 in its worktree, if that is reused. It then runs again in a new one, to compare. */
  async function afterTask(first, ...flags) {
    const made = unattended(list('T1 [P] one', 'T2 [P] two (depends on T1)'), {
      coder: `if [ $KO_TASK_ID = T1 ]; then ${first}; else ${LOOK}; fi; true`,
      files: { '.gitignore': 'modules/\n*.log\n.env\n', 'package.json': '{}\n', 'src/a': 'a\n', b: 'b\n' },
    });
    write(made.dir, { '.env': 'KEY=mine\n' });
    const run = () => made.run(...FLAGS, '--setup', SETUP, '--copy', '.env', ...flags);
    made.env.PROJECT = made.dir;
    expect(await run()).toMatchObject({ status: 0 });
    const [seen, setups] = [read(made.out, 'T2'), count(made.out, 'setups')];
    write(made.dir, { 'tasks.md': read(made.dir, 'tasks.md').replace('[x] T2', '[ ] T2') });
    await run();
    expect([seen, readdirSync(made.env.TMPDIR)]).toEqual([read(made.out, 'T2'), []]);
    return setups;
  }

  it('keeps the setup, and nothing of the last task', async () => {
    const mess = [
      'git checkout -qb mine; echo stashed > b; git stash -q; echo new > new; git add new; git commit -qm mine',
      'echo x > debug.log; mkdir -p empty/er modules/.cache .git/hooks; echo x > modules/.cache/x; touch .git/hooks/pre-commit',
      'chmod 600 b; rm -r src; echo file > src; echo edit >> tasks.md; ln -s "$OUT" out.log',
    ];
    expect(await afterTask(mess.join('; '))).toBe(1);
  });

  it.each([
    ['a manifest has changed', 'echo "{ }" > package.json'],
    ['the task changed what the setup installed', 'echo "[]" > modules/package.json'],
    ['the task changed the settings of its git', 'git config alias.x y'],
    ["the task changed a folder's mode", 'chmod 700 src'],
    ['a copied file has changed', 'echo KEY=new > "$PROJECT/.env"'],
  ])('gives way to a new one if %s', async (_, first) => {
    expect(await afterTask(first)).toBe(2);
  });

  it('is set up again, once, before a task is blamed for a failed check', async () => {
    const made = unattended(list('T1 [P] one', 'T2 [P] two (depends on T1)'), {
      coder: '[ $KO_TASK_ID = T2 ] || { echo pad > wanted; cp wanted modules/; }; touch $KO_TASK_ID',
      files: { '.gitignore': 'modules/\n', wanted: '' },
    });
    // The first task installs by hand only a new file, so that its worktree stays fit for reuse.
    write(made.dir, {
      'install.sh': 'mkdir -p modules; [ ! -s wanted ] || cp wanted modules/; date +%N > stamp',
    });
    const check = 'case $PWD in *-worktree-*) cmp wanted modules/wanted;; esac';
    const setup = 'echo >> "$OUT/setups"; sh install.sh';
    const { status } = await made.run(...FLAGS, '--setup', setup, '--check', check);
    expect([status, coded(made), count(made.out, 'setups')]).toEqual([0, ['T1', 'T2'], 2]);
    expect(existsSync(join(made.dir, 'stamp'))).toBe(false);
  });

  it("keeps the task's work as it is when the setup runs again, and resumes after that", async () => {
    const edit = '[ $N = 1 ] && echo task > api; echo "attempt $N" >> lock';
    const made = unattended(list('T1 [P] one', 'T2 [P] two (depends on T1)'), {
      coder: `${COUNT}; touch $KO_TASK_ID; [ $KO_TASK_ID = T1 ] || { ${edit}; }`,
      files: { '.gitignore': 'modules\n', api: 'plain\n', lock: '', other: '' },
    });
    const setup = 'mkdir modules && echo plain > api && { [ ! -e T2 ] || echo setup | tee -a lock other; }';
    const check = `[ ! -e T2 ] || { grep -q "attempt 2" lock && { ${HANG_ONCE}; }; }`;
    (
      await made.runUntilWaiting('--parallel', '2', '--no-review', '--setup', setup, '--check', check)
    ).child.kill('SIGKILL');
    expect(await made.resume()).toMatchObject({ status: 0 });
    expect(['api', 'lock', 'other'].map((name) => read(made.dir, name))).toEqual([
      'task\n',
      'attempt 1\nattempt 2\n',
      '',
    ]);
  });
});

describe('the checks of merges', () => {
  const FOUR = list('T1 [P] a', 'T2 [P] b', 'T3 [P] c', 'T4 [P] d');
  // The first merge's commit waits until the other tasks have passed, so they are ready together.
  const WAIT =
    'until [ "$(wc -l < "$OUT/checks")" -ge 4 ]; do sleep 0.02; done; [ -e "$OUT/waited" ] || sleep 1; touch "$OUT/waited"';
  const LOG = 'echo "$PWD" $(ls T? 2>/dev/null) >> "$OUT/checks"';

  function project(coder = 'touch $KO_TASK_ID') {
    const first = '[ $KO_TASK_ID = T1 ] || until [ -s "$OUT/checks" ]; do sleep 0.5; done';
    const made = unattended(FOUR, {
      coder: `${meet(4)}; ${first}; ${coder}`,
      files: { '.gitignore': 'built\n' },
    });
    hook(made.dir, WAIT);
    const checks = () => read(made.out, 'checks').trimEnd().split('\n');
    return { ...made, checks };
  }

  it('are not run on files that have just passed, and run once for tasks that are ready together', async () => {
    const { dir, run, checks } = project();
    expect((await run(...FLAGS, '--commit', '--check', LOG)).status).toBe(0);
    expect(checks().slice(4)).toEqual([expect.stringMatching(/ T1 T2 T3 T4$/)]);
    const commits = git(dir, 'log', '-4', '--format=%s', '--name-only')
      .trimEnd()
      .split(/\n(?=T\d \w\n)/);
    expect(commits.sort()).toEqual(
      [...'abcd'].map((word, at) => `T${at + 1} ${word}\n\nT${at + 1}\ntasks.md`),
    );
  });

  it('are split when a batch fails, so that only the task at fault is blamed', async () => {
    const { dir, run } = project();
    const build = `${LOG}; ls > built`;
    const test = '! { grep -qx T1 built && grep -qx T3 built; }';
    const { status, stderr } = await run(...FLAGS, '--commit', '--check', build, '--check', test);
    expect([status, stderr]).toEqual([1, expect.stringMatching(/T3 did not pass.*not once it was merged/)]);
    expect(git(dir, 'ls-files', 'T?')).toBe('T1\nT2\nT4\n');
  });

  it("run in the user's folder if they write files", async () => {
    const { dir, run } = project();
    const generate = `${LOG}; [ $(ls T? | wc -l) = 1 ] || ls T? > index`;
    expect((await run(...FLAGS, '--commit', '--check', generate)).status).toBe(0);
    expect(read(dir, 'index')).toBe('T1\nT2\nT3\nT4\n');
  });

  it("run in the user's folder if the setup edits the project's files", async () => {
    const { dir, run, checks } = project();
    const setup = 'echo "# set up" >> .gitignore';
    expect((await run(...FLAGS, '--commit', '--setup', setup, '--check', LOG)).status).toBe(0);
    expect(checks().filter((line) => line.startsWith(`${dir} `))).toHaveLength(4);
  });

  it.each(['touch built', 'mkdir empty'])(
    'do not trust a pass that rests on `%s`, which no merge repeats',
    async (line) => {
      const made = unattended(list('T1 [P] a'), {
        coder: `touch T1; ${line}`,
        files: { '.gitignore': 'built\n' },
      });
      const { status, stderr } = await made.run(...FLAGS, '--check', 'ls built || ls empty');
      expect([status, stderr]).toEqual([1, expect.stringContaining('not once it was merged')]);
    },
  );
});
