import { join } from 'node:path';
import { harness } from '../support/exec';
import { folder, git } from '../support/folders';
import { unattended } from '../support/unattended';
import { coded, editList, list, ticked } from './lists';

const WITH_PERSON = list(
  'T1 one',
  'T2 [MANUAL] Sign the form',
  'T3 Send it (depends on T2)',
  'T4 Write the user manual',
);

describe("a person's task", () => {
  it('waits with what depends on it, and a resume goes on once it is ticked', async () => {
    const project = unattended(WITH_PERSON);
    const { status, stdout, stderr } = await project.run('--commit');
    expect([status, ticked(project.dir)]).toEqual([4, ['T1', 'T4']]);
    expect(stdout).toMatch(/! T2 waits for a person: .*Sign the form\n {2}! T3 waits for T2/);
    expect(stderr).toContain('harness resume');
    expect((await project.resume()).status).toBe(4);

    editList(project.dir, '[ ] T2', '[x] T2');
    expect((await project.resume()).status).toBe(0);
    expect([coded(project), ticked(project.dir)]).toEqual([
      ['T1', 'T4', 'T3'],
      ['T1', 'T2', 'T3', 'T4'],
    ]);
    expect((await project.resume()).stderr).toContain('is complete');
  });

  it('is done with its subtasks once the person ticks it', async () => {
    const tasks = `${list('T1 [MANUAL] Open an account')}  ${list('T2 Sign up')}${list('T3 Use it (depends on T1)')}`;
    const project = unattended(tasks);
    await project.run();
    editList(project.dir, '[ ] T1', '[x] T1');
    expect((await project.resume()).status).toBe(0);
    expect([coded(project), ticked(project.dir)]).toEqual([['T3'], ['T1', 'T2', 'T3']]);
  });

  it('runs on resume once it is no longer marked', async () => {
    const project = unattended(WITH_PERSON);
    await project.run();
    editList(project.dir, '[MANUAL] ', '');
    expect([(await project.resume()).status, coded(project)]).toEqual([0, ['T1', 'T4', 'T2', 'T3']]);
  });

  it('waits on resume if a failed task has been marked so', async () => {
    const project = unattended(list('T1 Sign', 'T2 Send (after T1)', 'T3 three'), {
      coder: '[ $KO_TASK_ID != T1 ]',
    });
    await project.run('--retries', '0');
    editList(project.dir, 'T1 Sign', 'T1 [MANUAL] Sign');
    expect([(await project.resume()).status, coded(project)]).toEqual([4, ['T1', 'T3']]);
  });

  it("does not count an agent's tick", async () => {
    const project = unattended(WITH_PERSON, { coder: 'sed -i "s/\\[ \\]/[x]/" tasks.md' });
    expect([(await project.run()).status, ticked(project.dir)]).toEqual([4, ['T1', 'T4']]);
  });

  it.each([
    [['--only', 'T2,T3'], 0, ['T2', 'T3']],
    [['--skip', 't2,T4'], 0, ['T1', 'T3']],
    [['--limit', '1'], 0, ['T1']],
    [['--limit', '2'], 4, ['T1', 'T4']],
    [['--skip', 'T9'], 2, []],
  ])('with %j, the run exits with %i after %j', async (flags, status, ids) => {
    const project = unattended(WITH_PERSON);
    expect([(await project.run(...flags)).status, coded(project)]).toEqual([status, ids]);
  });
});

describe('a dependency', () => {
  it('lets a [P] task start as soon as what it needs is merged, and replays', async () => {
    // T2 ends only after T3 has run, and T3 needs T4's file.
    const coder = `case $KO_TASK_ID in T2) until [ -e "$OUT/T3" ]; do sleep 0.02; done;; T3) cp T4.txt seen; touch "$OUT/T3";; esac; echo x > $KO_TASK_ID.txt`;
    const { dir, run, env } = unattended(list('T2 [P] two', 'T3 [P] three (depends on T4)', 'T4 [P] four'), {
      coder,
    });
    const [copy, recording] = [folder(), join(folder(), 'run.jsonl')];
    git(dir, 'clone', '-q', '.', copy);
    expect((await run('--parallel', '2', '--record', recording)).status).toBe(0);
    expect(git(dir, 'status', '--porcelain')).toContain('?? seen');
    await harness(copy, ['run', 'tasks.md', '--parallel', '2', '--replay', recording], env);
    expect(git(copy, 'status', '--porcelain')).toBe(git(dir, 'status', '--porcelain'));
  });

  it.each([[[]], [['--parallel', '2']]])(
    'holds only stated work behind a failed task, with %j',
    async (flags) => {
      const tasks = list('T1 [P] one', 'T2 [P] two (after T1)', 'T3 three (after T2)', 'T4 four');
      const project = unattended(tasks, {
        coder: '[ $KO_TASK_ID != T1 ] || [ -e T4.txt ] && touch $KO_TASK_ID.txt',
      });
      const { stdout } = await project.run(...flags, '--keep-going', '--retries', '0');
      expect([coded(project), stdout]).toEqual([
        ['T1', 'T4'],
        expect.stringContaining('! T3 is not run, as it depends on T2'),
      ]);
      expect([(await project.resume()).status, coded(project).slice(2)]).toEqual([0, ['T1', 'T2', 'T3']]);
    },
  );

  it('gives a warning and file order for a cycle or an unknown id', async () => {
    const project = unattended(
      list('T1 [P] one (depends on T2)', 'T2 [P] two (depends on T1)', 'T3 three (depends on T8)'),
    );
    const { status, stdout } = await project.run();
    expect([status, coded(project)]).toEqual([0, ['T1', 'T2', 'T3']]);
    expect(stdout).toMatch(/! Line 1: .*cycle[^]*! Line 3: .*T8/);
  });
});

describe('tests first', () => {
  // T1 and T2 each write a test. T3 and T4 each make one pass.
  const coder = `case $KO_TASK_ID in T1|T2) echo "test -e $KO_TASK_ID.code" > $KO_TASK_ID.test;; T3) touch T1.code;; T4) touch T2.code;; *) touch $KO_TASK_ID;; esac`;
  const CHECK = ['--retries', '0', '--check', 'cat *.test | sh -e'];
  const tasks = list(
    '## Tests (must fail first)',
    'T1 [P] Test a',
    'T2 [P] Test b',
    '## Core',
    'T3 [P] Write a',
    'T4 [P] Write b',
    '## Polish',
    'T5 Docs',
  );
  const onRed = (stdout) => [...stdout.matchAll(/! (\w+) passed on red/g)].map(([, id]) => id).sort();

  it.each([[[]], [['--parallel', '4', '--commit']]])(
    'lets the checks stay red until the last task of the next phase, with %j',
    async (flags) => {
      const { status, stdout } = await unattended(tasks, { coder }).run(...CHECK, ...flags);
      expect([status, onRed(stdout)]).toEqual([0, ['T1', 'T2', 'T3']]);
    },
  );

  it('fails the last task on red', async () => {
    const project = unattended(tasks, { coder: coder.replace('touch T2.code', ':') });
    expect([(await project.run(...CHECK)).status, ticked(project.dir)]).toEqual([1, ['T1', 'T2', 'T3']]);
  });

  it('does not blame later work for the checks that a failed last task left red', async () => {
    const project = unattended(tasks, { coder: coder.replace('touch T2.code', ':') });
    const { status } = await project.run(...CHECK, '--keep-going');
    expect([status, ticked(project.dir)]).toEqual([1, ['T1', 'T2', 'T3', 'T5']]);
  });

  it('does the later work while the last task waits for a person, and ends green on resume', async () => {
    const waiting = tasks.replace('- [ ] T4 [P] Write b', list('T9 [MANUAL] Sign', 'T4 Write b (after T9)'));
    const project = unattended(waiting, { coder });
    expect([(await project.run(...CHECK)).status, ticked(project.dir)]).toEqual([
      4,
      ['T1', 'T2', 'T3', 'T5'],
    ]);
    editList(project.dir, '[ ] T9', '[x] T9');
    expect((await project.resume()).status).toBe(0);
  });

  it('lets no later task pass on red unless this run has seen the check red', async () => {
    const project = unattended(tasks, { coder });
    await project.run(...CHECK, '--limit', '2');
    expect((await project.run(...CHECK, '--only', 'T5')).status).toBe(1);
  });

  it('asks green of the task before the last, if an agent deletes the last', async () => {
    const project = unattended(tasks, { coder: `sed -i /T4/d tasks.md; ${coder}` });
    expect([(await project.run(...CHECK)).status, ticked(project.dir)]).toEqual([1, ['T1', 'T2']]);
  });

  it('goes on from tests that an earlier run wrote', async () => {
    const project = unattended(tasks, { coder });
    await project.run(...CHECK, '--limit', '2');
    const { status, stdout } = await project.run(...CHECK);
    expect([status, onRed(stdout)]).toEqual([0, ['T3']]);
  });

  it('lets no check turn red that the tests left green', async () => {
    const project = unattended(tasks, { coder });
    await project.run(...CHECK, '--check', 'test ! -e T1.code');
    expect(ticked(project.dir)).toEqual(['T1', 'T2']);
  });

  it('lets no task pass on red that is to fix failing tests', async () => {
    const project = unattended(list('T1 Fix the failing tests', 'T2 two'));
    await project.run('--retries', '0', '--check', 'false');
    expect(ticked(project.dir)).toEqual([]);
  });
});
