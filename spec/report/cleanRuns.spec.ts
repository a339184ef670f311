import {
  appendFileSync,
  cpSync,
  existsSync,
  readdirSync,
  renameSync,
  symlinkSync,
  utimesSync,
} from 'node:fs';
import { join } from 'node:path';
import { askUser, withCommit } from '@openharness/sdk';
import { processIdentity } from '../../src/process/listProcesses';
import { Journal } from '../../src/recording/Journal';
import { cleanRuns } from '../../src/report';
import { Project } from '../../src/workspace/Project';
import { saveChanges } from '../../src/workspace/savePatch';
import { folder, git, repository, write } from '../support/folders';
import { fail, journalOf, prepare } from './journals';

async function clean(cwd, options = {}) {
  const lines = [];
  for await (const line of cleanRuns(cwd, { keep: 1, ...options })) lines.push(line);
  return lines.join('\n');
}
const idsIn = (cwd) => Journal.list(cwd).map(({ id }) => id);
const refsIn = (cwd) => git(cwd, 'for-each-ref', '--format=%(refname)', 'refs/harness');
const pass = async () => 1;
const snapshotAndFail = () => withCommit('x', () => fail());
const ALL = { keep: 0, unfinished: true };

it('removes finished runs but the latest, and others only when asked', async () => {
  const cwd = repository();
  const [old, failed, waiting, damaged, latest] = [
    await journalOf(cwd, pass),
    await journalOf(cwd, snapshotAndFail),
    await journalOf(cwd, async () => ({ waiting: ['A'] })),
    await journalOf(cwd, pass),
    await journalOf(cwd, pass),
  ];
  appendFileSync(damaged.recording, 'rubbish\n');

  expect(await clean(cwd, { ...ALL, dryRun: true })).toContain(`Would remove ${failed.id} (failed).`);
  expect(await clean(cwd, { ...ALL, olderThan: 3_600_000 })).not.toContain('Removed');
  expect((await clean(cwd)).split('\n')).toEqual([
    `Removed ${old.id} (complete).`,
    `Kept ${failed.id}: it failed (--unfinished removes it).`,
    `Kept ${waiting.id}: it waits for a person (--unfinished removes it).`,
    `Kept ${damaged.id}: it cannot be read (--unfinished removes it).`,
    `Kept ${latest.id}: it is the latest.`,
  ]);
  expect(refsIn(cwd)).toContain(failed.id);

  await clean(cwd, { unfinished: true });
  expect([idsIn(cwd), refsIn(cwd), readdirSync(join(cwd, '.git/harness/v1'))]).toEqual([[latest.id], '', []]);
});

it('keeps a live run, and while another process has the folder, every run that could be resumed', async () => {
  const cwd = folder();
  const [, failed] = [await journalOf(cwd, pass), await journalOf(cwd, fail)];
  const { journal, harness } = prepare(cwd, () => askUser('go', { text: 'Go?' }));
  const ended = harness.run();
  write(cwd, { [`.harness/runs/locks/${processIdentity(process.ppid)}`]: '' });

  expect(await clean(cwd, ALL)).toContain(`Kept ${journal.id}: it is at work.`);
  expect(idsIn(cwd)).toEqual([failed.id, journal.id]);
  harness.abort();
  await ended.catch(() => {});
});

it('does not let a resume that found a journal bring it back empty', async () => {
  const cwd = folder();
  await journalOf(cwd, fail);
  const found = Journal.find(cwd);
  const invocation = found.load();
  await clean(cwd, ALL);
  expect(() => found.save(invocation)).toThrow('has just been removed');
});

it('keeps the run that forbids the resume of an older one', async () => {
  const cwd = folder();
  const options = { invocation: { command: 'run', argument: 'tasks.md' } };
  const work = ({ agents }) => agents.coder.ask('x');
  const [outdated, , successor, latest] = [
    await journalOf(cwd, fail, options),
    await journalOf(cwd, work, options),
    await journalOf(cwd, work, options),
    await journalOf(cwd, pass),
  ];
  await clean(cwd);
  expect([idsIn(cwd), outdated.successor()]).toEqual([[outdated.id, successor.id, latest.id], successor.id]);
});

it('keeps a first snapshot with uncommitted work beyond its journal and later runs, until asked', async () => {
  const cwd = repository({ 'notes.txt': 'old' });
  const keepStart = async () => {
    await withCommit('x', () => write(cwd, { 'notes.txt': 'by the agent' }));
    (await Project.current().open()).store.keepsStart = true;
  };
  await journalOf(cwd, keepStart);
  write(cwd, { 'notes.txt': 'mine' });
  const { id } = await journalOf(cwd, keepStart);

  const said = await clean(cwd, { keep: 0 });
  const ref = refsIn(cwd).trim();
  expect([idsIn(cwd), ref]).toEqual([[], expect.stringMatching(`^refs/harness/${id}-\\w+/start$`)]);
  expect(said).toContain(`Kept ${ref}`);
  await journalOf(cwd, () => withCommit('y', pass));
  expect(git(cwd, 'show', `${ref}:notes.txt`)).toBe('mine');

  expect(await clean(cwd, ALL)).toContain(`Removed ${ref}`);
  expect(refsIn(cwd)).toBe('');
});

it('keeps a patch, and its run, until its work is in the files', async () => {
  const cwd = repository({ 'a.txt': 'a\n', 'b.txt': 'b\n' });
  write(cwd, { 'a.txt': 'A\n', 'b.txt': 'B\n' });
  const [named, stray] = [git(cwd, 'diff', 'a.txt'), git(cwd, 'diff', 'b.txt')];
  git(cwd, 'restore', '.');
  const patches = join(cwd, '.harness/runs/patches');
  write(patches, { 'stray.patch': stray });
  utimesSync(join(patches, 'stray.patch'), 1, 1);
  const { id } = await journalOf(cwd, () => saveChanges(async () => named));

  expect(await clean(cwd, { keep: 0 })).toMatch(`Kept ${id}: its patch work-`);
  expect(readdirSync(patches)).toHaveLength(2);
  write(cwd, { 'a.txt': 'A\n' });
  await clean(cwd, { keep: 0 });
  expect([idsIn(cwd), readdirSync(patches)]).toEqual([[], ['stray.patch']]);
  await clean(cwd, ALL);
  expect(readdirSync(patches)).toEqual([]);
});

it('leaves the refs of another linked worktree, and of another folder of the repository', async () => {
  const cwd = repository({ 'sub/a.txt': 'a' });
  const linked = join(folder(), 'linked');
  git(cwd, 'worktree', 'add', '-q', linked);
  await journalOf(linked, snapshotAndFail);
  await journalOf(join(cwd, 'sub'), snapshotAndFail);
  const before = refsIn(cwd);
  // With the same ids, only the place tells the runs apart.
  for (const other of [linked, join(cwd, 'sub')])
    cpSync(join(other, '.harness'), join(cwd, '.harness'), { recursive: true });

  await clean(cwd, ALL);
  expect([idsIn(cwd), refsIn(cwd)]).toEqual([[], before]);
  expect(before.match(/\/start$/gm)).toHaveLength(2);
});

it('follows no symbolic link', async () => {
  const [cwd, outside] = [folder(), folder({ 'patches/a.patch': 'x' })];
  const journal = await journalOf(cwd, pass);
  renameSync(journal.folder, join(outside, 'journal'));
  symlinkSync(join(outside, 'journal'), journal.folder);
  symlinkSync(join(outside, 'patches'), join(cwd, '.harness/runs/patches'));
  await clean(cwd, ALL);
  expect(['journal/run.json', 'patches/a.patch'].map((path) => existsSync(join(outside, path)))).toEqual([
    true,
    true,
  ]);

  const other = folder();
  symlinkSync(join(cwd, '.harness'), join(other, '.harness'));
  await expect(clean(other, ALL)).rejects.toThrow('symbolic link');
});
