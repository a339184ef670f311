import { join } from 'node:path';
import { exec, filesOf, read, SAMPLE } from '../support/exec';
import { folder, repository } from '../support/folders';
import { installed } from '../support/installed';
import { claudeEnv, describeWith } from '../support/programs';
import { sampleScript } from '../support/sampleScript';
import { startStandInModel } from '../support/standInModel';

describeWith('claude')('the installed package', () => {
  it('does the sample project through Claude Code, and replays that with no agent', async () => {
    const harness = join(await installed(), 'node_modules/.bin/harness');
    const model = await startStandInModel(sampleScript());
    const [cwd, copy, recording] = [repository(SAMPLE), folder(SAMPLE), join(folder(), 'run.jsonl')];

    const env = claudeEnv(model.url, folder());
    const live = await exec(harness, ['run', 'tasks.md', '--record', recording], { cwd, env }).finally(
      model.close,
    );
    expect(live).toMatchObject({ status: 0, stdout: expect.stringContaining("💭 [Coder] I'll") });
    expect(read(cwd, 'tasks.md')).toBe(SAMPLE['tasks.md'].replaceAll('[ ]', '[x]'));
    expect((await exec(process.execPath, ['--test'], { cwd })).stdout).toMatch(/pass 5/);

    const replay = await exec(harness, ['run', 'tasks.md', '--replay', recording], { cwd: copy });
    expect(replay.status).toBe(0);
    expect(filesOf(copy)).toEqual(filesOf(cwd));
  }, 300_000);
});
