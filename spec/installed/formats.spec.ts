import { join } from 'node:path';
import { exec, read } from '../support/exec';
import { folder, git, repository } from '../support/folders';
import { installed } from '../support/installed';
import { claudeEnv, describeWith } from '../support/programs';
import { startStandInModel } from '../support/standInModel';
import { samples } from '../tasks/samples';

function script({ prompt, turn }) {
  const [, thing] = /<task>\n.*Add the (\w+)/.exec(prompt);
  const tools = [{ name: 'Write', input: { file_path: `${thing}.txt`, content: 'Added\n' } }];
  return turn === 0 ? { tools } : { text: 'I wrote it.' };
}

describeWith('claude')('the installed command, through Claude Code', () => {
  it.each(samples)('runs a list in the format %s to its end', async (_, name, withDone) => {
    const harness = join(await installed(), 'node_modules/.bin/harness');
    const cwd = repository(withDone(2));
    const model = await startStandInModel(script);
    const args = ['run', name, '--commit', '--no-review', '--narrator', 'off'];
    const ended = await exec(harness, args, { cwd, env: claudeEnv(model.url, folder()) }).finally(
      model.close,
    );

    expect(ended).toMatchObject({ status: 0, stderr: '' });
    const files = { ...withDone(3), 'timer.txt': 'Added\n' };
    expect(Object.keys(files).map((path) => read(cwd, path))).toEqual(Object.values(files));
    expect(git(cwd, 'status', '--porcelain')).toBe('');
  });
});
