// The workload for workers: 64 tasks, on workers of concurrency 4.
import { join } from 'node:path';
import { BARE_PATH } from '../support/gitUnderTest';
import { CLI, project } from './project';

const work = (seconds) => `sleep ${seconds}; echo "$KO_TASK_ID" >> "$KO_TASK_ID.txt"`;
const run = (script, ...flags) => project({ tasks: 64, script }).run('--no-review', ...flags);

/** Runs the tasks one at a time, with no queue. */
export const runLocally = (seconds) => run(work(seconds));

/** Runs the tasks through the pool's queue. The local agent fails, so only a worker can do a task. */
export const runOnPool = (pool, parallel) => run('exit 1', '--queue', pool.url, '--parallel', `${parallel}`);

/** Calls `use` with a Redis server and `workers` workers, whose agent takes `seconds` for a task. */
export async function withPool({ seconds, workers }, use) {
  // A checkout's Pool starts that checkout's build, so the workers match the coordinator.
  const { Pool } = require(join(CLI, '..', '..', '..', 'spec', 'support', 'pool'));
  const pool = await new Pool().start();
  try {
    const options = { flags: ['--concurrency', '4'], env: { PATH: BARE_PATH } };
    const started = await Promise.all(
      Array.from({ length: workers }, () => pool.worker(work(seconds), options)),
    );
    return await use(pool, started);
  } finally {
    await pool.close();
  }
}
