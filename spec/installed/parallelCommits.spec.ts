import { join } from 'node:path';
import { exec, filesOf } from '../support/exec';
import { folder, git, repository, write } from '../support/folders';
import { installed } from '../support/installed';
import { claudeEnv, describeWith } from '../support/programs';
import { startStandInModel } from '../support/standInModel';

const IDS = ['T001', 'T002', 'T003', 'T004', 'T005', 'T006'];
const IN_PLACE = ['T001', 'T006'];
const list = (box) =>
  IDS.map((id) => `- [${box}] ${id} ${IN_PLACE.includes(id) ? '' : '[P] '}Write a file\n`).join('');

function script({ system, prompt, turn }) {
  if (system.includes('You are the Reviewer')) return { text: '{"passed":true,"feedback":"It is there."}' };
  const [id] = /T00\d/.exec(prompt);
  const tools = [{ name: 'Write', input: { file_path: `work/${id}.txt`, content: `${id}\n` } }];
  return turn === 0 ? { tools } : { text: 'I wrote it.' };
}

describeWith('claude')('the installed command, through Claude Code', () => {
  it("makes one commit of each task's work with --parallel, --commit and --check, and keeps the user's files", async () => {
    const harness = join(await installed(), 'node_modules/.bin/harness');
    const sources = Object.fromEntries(Array.from({ length: 30 }, (_, i) => [`src/${i}.txt`, `${i}\n`]));
    const cwd = repository({ ...sources, 'tasks.md': list(' ') });
    const uncommitted = { 'src/0.txt': 'edited\n', 'notes.txt': 'untracked\n' };
    write(cwd, uncommitted);

    const model = await startStandInModel(script);
    const flags = ['--parallel', '4', '--commit', '--check', 'test -f src/29.txt', '--narrator', 'off'];
    const env = claudeEnv(model.url, folder());
    const ended = await exec(harness, ['run', 'tasks.md', ...flags], { cwd, env }).finally(model.close);

    expect(ended).toMatchObject({ status: 0, stderr: '' });
    const work = Object.fromEntries(IDS.map((id) => [`work/${id}.txt`, `${id}\n`]));
    expect(filesOf(cwd)).toEqual({ ...sources, ...uncommitted, ...work, 'tasks.md': list('x') });
    const commits = git(cwd, 'log', '--format=%x00%s', '--numstat').split('\0').slice(1, -1);
    expect(commits.sort()).toEqual(
      IDS.map((id) => `${id} Write a file\n\n1\t1\ttasks.md\n1\t0\twork/${id}.txt\n`),
    );
    expect(git(cwd, 'status', '--porcelain')).toBe(' M src/0.txt\n?? notes.txt\n');
  });
});
