// What resuming costs. Both rows start from a run that stopped at its last task, whose Coder fails.
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { seconds, times } from '../figures';
import { CLI } from '../project';
import { openHarness } from './contenders';
import { cell, PATH, trial } from './trial';

async function failAtLastTask(tasks, options) {
  const failing = { BENCH_FILE: 'CHANGELOG', BENCH_FAIL: `T${tasks}` };
  const run = await trial(openHarness, { ...options, tasks, flags: ['--retries', '0'], env: failing });
  const resume = (env) =>
    run.time([process.execPath, CLI, 'resume'], { env: { PATH, ...failing, ...env }, timeout: 300_000 });
  const calls = () => run.log('calls').length;
  if (calls() !== tasks) throw new Error(`the run made ${calls()} calls for ${tasks} tasks`);
  return { ...run, resume, calls };
}

/** Compares the size of all files under .harness/runs before and after four resumes, in which the task fails again. */
export async function* journal() {
  const { cwd, resume, calls } = await failAtLastTask(16, {});
  const runs = join(cwd, '.harness', 'runs');
  const size = () =>
    readdirSync(runs, { recursive: true, encoding: 'utf8' })
      .map((path) => statSync(join(runs, path)))
      .reduce((sum, stats) => sum + (stats.isFile() ? stats.size : 0), 0);
  const before = size();
  for (let i = 0; i < 4; i++) await resume({});
  const ratio = size() / before;
  const fault = calls() !== 20 && `four resumes made ${calls() - 16} calls`;
  yield {
    what: 'journal of 16 tasks, after four resumes that did no work',
    cells: [cell(`${times(ratio)} its ${Math.round(before / 1000)} kB`, fault)],
    target: 'under 1.5×',
    met: !fault && ratio < 1.5,
  };
}

/** Times a resume up to its one live call. To be built sooner, the run has no commits and no other files. */
export async function* resume() {
  const { home, resume, calls } = await failAtLastTask(2000, { commit: false, files: 0, timeout: 0 });
  const began = Date.now();
  const { status } = await resume({ BENCH_FAIL: '' });
  const ms = statSync(join(home, 'calls')).mtimeMs - began;
  if (calls() !== 2001) throw new Error(`the resume made ${calls() - 2000} calls, and ended with ${status}`);
  yield {
    what: 'time to the first live call, when resuming a 2,000-task run',
    cells: [cell(seconds(ms), status !== 0 && `exit code ${status}`)],
    target: 'under 10 s',
    met: status === 0 && ms < 10_000,
  };
}
