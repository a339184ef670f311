import { chmodSync, existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { CLI, exec, read, until } from '../support/exec';
import { git, write } from '../support/folders';
import { eventsOf, HANG_ONCE, unattended } from '../support/unattended';

const TWO = '- [ ] T1 one\n- [ ] T2 two\n';

describe('--check', () => {
  it('puts back a box that a check ticked', async () => {
    const { dir, run } = unattended(TWO);
    await run('--no-review', '--limit', '1', '--check', `sed 's/\\[ \\]/[x]/' tasks.md > t; mv t tasks.md`);
    expect(read(dir, 'tasks.md')).toBe('- [x] T1 one\n- [ ] T2 two\n');
  });

  it('runs each command after the Coder and before the Reviewer', async () => {
    const project = unattended('- [ ] T1 one\n');
    const { stdout } = await project.run('--check', 'test -f T1.txt', '--check', 'true', '--json');
    const steps = eventsOf(stdout).filter(({ topic }) => /session_start|validation:complete/.test(topic));
    expect(steps.map(({ agent, command }) => agent ?? command)).toEqual([
      'Coder',
      'test -f T1.txt',
      'true',
      'Reviewer',
    ]);
  });

  it("gives a failure's output to the next attempt, and asks no Reviewer", async () => {
    const project = unattended('- [ ] T1 one\n');
    const { status } = await project.run(
      '--check',
      '[ "$(wc -l < T1.txt)" = 2 ] || { echo one short >&2; exit 3; }',
    );
    expect([status, project.calls()]).toEqual([0, ['Coder T1', 'Coder T1', 'Reviewer T1']]);
    expect(project.prompt('Coder', 'T1')).toMatch(/one short\nIt ended with exit code 3/);
  });

  it('leaves the box open when a check never passes, whatever the agent ticked', async () => {
    const project = unattended(TWO, { coder: `sed 's/\\[ \\]/[x]/' tasks.md > t; mv t tasks.md` });
    const { status, stdout } = await project.run('--check', 'false');
    expect([status, read(project.dir, 'tasks.md')]).toEqual([1, TWO]);
    expect(stdout).toContain('The box of T1, T2 was put back');
  });

  it('stops a check at the timeout', async () => {
    const project = unattended(TWO);
    const { status, stderr } = await project.run('--check', 'sleep 600', '--timeout', '2s', '--retries', '0');
    expect([status, stderr]).toEqual([1, expect.stringContaining('timed out after 2 s')]);
  });

  it.each([
    ['--check', ' '],
    ['--timeout', 'soon'],
    ['--budget', '-1'],
    ['--parallel', '0'],
  ])('refuses %s %j', async (...flag) => {
    const project = unattended(TWO);
    const { status, stderr } = await project.run(...flag);
    expect([status, stderr, project.calls()]).toEqual([2, expect.stringContaining('Give a'), []]);
  });
});

describe('--commit', () => {
  const log = (dir) => git(dir, 'log', '--format=%s', '--name-only', 'HEAD~2..').split('\n').filter(Boolean);
  const hook = (dir, script) => {
    write(dir, { '.git/hooks/pre-commit': `#!/bin/sh\n${script}\n` });
    chmodSync(join(dir, '.git/hooks/pre-commit'), 0o755);
  };

  it("commits each task's changes and its tick, and none of the user's", async () => {
    const { dir, run } = unattended(TWO, { files: { 'a.txt': 'a\n', 'b.txt': 'b\n' } });
    write(dir, { 'a.txt': 'staged\n', 'b.txt': 'edited\n', 'new.txt': 'untracked\n' });
    git(dir, 'add', 'a.txt');
    const before = git(dir, 'status', '--porcelain');

    expect((await run('--commit')).status).toBe(0);
    expect(log(dir)).toEqual(['T2 two', 'T2.txt', 'tasks.md', 'T1 one', 'T1.txt', 'tasks.md']);
    expect(git(dir, 'show', 'HEAD~:tasks.md')).toBe('- [x] T1 one\n- [ ] T2 two\n');
    expect(git(dir, 'status', '--porcelain')).toBe(before);
  });

  it("leaves out the user's uncommitted lines of a file that the task changed too", async () => {
    const lines = 'a\nb\nc\nd\ne\nf\ng\nh\n';
    const { dir, run } = unattended('- [ ] T1 one\n', { files: { f: lines }, coder: 'echo task >> f' });
    write(dir, { f: `mine\n${lines}` });
    await run('--commit');
    expect([git(dir, 'show', 'HEAD:f'), read(dir, 'f')]).toEqual([`${lines}task\n`, `mine\n${lines}task\n`]);
  });

  it.each([
    ['autocrlf', (dir) => git(dir, 'config', 'core.autocrlf', 'true'), (text) => text.replace(/\n/g, '\r\n')],
    [
      'a filter',
      (dir) => {
        write(dir, { '.git/info/attributes': 'f filter=case\n' });
        git(dir, 'config', 'filter.case.clean', 'tr A-Z a-z');
      },
      (text) => text.toUpperCase(),
    ],
  ])("parts the task's lines from the user's under %s", async (_, configure, checkedOut) => {
    const lines = 'a\nb\nc\nd\ne\nf\ng\nh\n';
    const coder = 'cat "$OUT/line" >> f';
    const { dir, out, run } = unattended('- [ ] T1 one\n', { files: { f: lines }, coder });
    configure(dir);
    write(dir, { f: checkedOut(`mine\n${lines}`) });
    write(out, { line: checkedOut('task\n') });
    expect((await run('--commit')).stdout).not.toContain('also holds');
    expect(git(dir, 'show', 'HEAD:f')).toBe(`${lines}task\n`);
  });

  it.each([[[]], [['--parallel', '2']]])('bears an agent that commits, with %j', async (flags) => {
    const coder = 'echo x > new; git add new; git commit -qm Agent';
    const { dir, run } = unattended('- [ ] T1 [P] one\n', { coder });
    const { status, stdout } = await run('--commit', ...flags);
    expect([status, git(dir, 'status', '--porcelain'), git(dir, 'show', 'HEAD:new')]).toEqual([0, '', 'x\n']);
    expect(stdout).not.toContain('also holds');
  });

  it('leaves out the file that its own output goes to', async () => {
    const { dir, env } = unattended(TWO);
    const line = '"$0" "$1" run tasks.md --agent script --commit > nohup.out';
    await exec('/bin/sh', ['-c', line, process.execPath, CLI], { cwd: dir, env });
    expect(log(dir)).toEqual(['T2 two', 'T2.txt', 'tasks.md', 'T1 one', 'T1.txt', 'tasks.md']);
  });

  it('leaves out what the user changed while the run lay still, each time', async () => {
    const lines = 'a\nb\nc\nd\ne\nf\ng\nh\n';
    const { dir, run, resume } = unattended('- [ ] T1 one\n', {
      files: { f: lines },
      coder: 'echo task >> f',
      reviewer: `[ -e "$OUT/good" ] && echo '{"passed":true}' || { touch "$OUT/good"; echo '{"passed":false}'; }`,
    });
    expect((await run('--commit', '--retries', '0', '--max-calls', '1')).status).toBe(3);
    write(dir, { notes: 'mine', f: `mine\n${lines}task\n` });
    expect((await resume('--max-calls', '9')).status).toBe(1);
    write(dir, { more: 'mine' });

    const { status, stdout } = await resume();
    expect([status, git(dir, 'show', 'HEAD:f')]).toEqual([0, `${lines}task\ntask\n`]);
    expect(git(dir, 'status', '--porcelain')).toBe(' M f\n?? more\n?? notes\n');
    expect(stdout).not.toContain('A commit');
  });

  it("says when an interruption keeps it from telling the user's edits from the task's", async () => {
    const project = unattended('- [ ] T1 one\n', { coder: HANG_ONCE });
    const { child, ended } = await project.runUntilWaiting('--commit');
    child.kill('SIGINT');
    await ended;
    expect((await project.resume()).stdout).toMatch(/! .*any edits of yours too/);
  });

  it('waits for an index that is locked for a moment', async () => {
    const { dir, env, run } = unattended('- [ ] T1 one\n');
    const trace = join(dir, '.git/trace');
    write(dir, { '.git/index.lock': '' });
    write(env.HOME, { '.gitconfig': `[trace2]\nnormalTarget = ${trace}\n` });
    const running = run('--commit');
    await until(() => existsSync(trace) && read(dir, '.git/trace').includes('index.lock'));
    rmSync(join(dir, '.git/index.lock'));
    expect([(await running).status, git(dir, 'status', '--porcelain')]).toEqual([0, '']);
  });

  it("leaves out a failed task's changes", async () => {
    const reviewer = `[ $KO_TASK_ID = T1 ] && echo '{"passed":false}' || echo '{"passed":true}'`;
    const { dir, run } = unattended(TWO, { reviewer });
    await run('--commit', '--keep-going', '--retries', '0');
    expect(git(dir, 'show', '--format=%s', '--name-only')).toBe('T2 two\n\nT2.txt\ntasks.md\n');
  });

  it('takes a description as text', async () => {
    const { dir, run } = unattended('- [ ] T1 $(touch x) "quoted" --amend\n');
    await run('--commit');
    expect(git(dir, 'log', '-1', '--format=%s')).toBe('T1 $(touch x) "quoted" --amend\n');
    expect(existsSync(join(dir, 'x'))).toBe(false);
  });

  it('stops when a hook refuses, and commits on resume without calling again', async () => {
    const project = unattended(TWO);
    hook(project.dir, 'echo lint failed; exit 1');
    expect(await project.run('--commit', '--retries', '0')).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('lint failed'),
    });

    rmSync(join(project.dir, '.git/hooks/pre-commit'));
    expect((await project.resume()).status).toBe(0);
    expect(project.calls()).toEqual(['Coder T1', 'Reviewer T1', 'Coder T2', 'Reviewer T2']);
    expect(log(project.dir)).toEqual(['T2 two', 'T2.txt', 'tasks.md', 'T1 one', 'T1.txt', 'tasks.md']);
  });

  it('commits once when it was killed during a hook', async () => {
    const project = unattended(TWO);
    hook(project.dir, HANG_ONCE);
    (await project.runUntilWaiting('--commit')).child.kill('SIGKILL');

    expect((await project.resume()).status).toBe(0);
    expect(log(project.dir)).toEqual(['T2 two', 'T2.txt', 'tasks.md', 'T1 one', 'T1.txt', 'tasks.md']);
    expect(existsSync(`/proc/${read(project.out, 'waiting').trim()}/cwd`)).toBe(false);
  });
});
