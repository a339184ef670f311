import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { remember } from '@openharness/sdk';
import { play } from '../control/runs';
import { folder } from '../support/folders';

// Each fixture is a run, and a resume of it that stopped at once. Never write them anew.
it.each(['v1', 'v2'])('resumes twice from an .earlier file of format %s', async (version) => {
  const dir = folder();
  cpSync(join(__dirname, 'fixtures/earlier'), dir, { recursive: true });
  const file = join(dir, `${version}.jsonl`);
  const run = async ({ agents, task }) => {
    const memo = await remember('memo', () => 'new');
    await task('T1', () => agents.echo.ask('fail').catch(() => agents.echo.ask('again')));
    await agents.echo
      .ask('over budget')
      .catch(({ message }) => Promise.reject(new Error(`${memo}: ${message}`)));
  };
  for (let count = 0; count < 2; count++) {
    const { error, prompts } = await play(run, { record: file, resume: file, budget: { calls: 2 } });
    expect([error.message, prompts]).toEqual([expect.stringMatching(/^old: .* 2 made/), []]);
  }
});
