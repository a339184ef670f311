// 64 one-second tasks on 4 workers of concurrency 4, against one at a time. npm run bench:queue
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { Pool } from '../support/pool';
import { project } from './project';

const work = (seconds) => `sleep ${seconds}; echo "$KO_TASK_ID" >> "$KO_TASK_ID.txt"`;

async function withPool(script, workers, use) {
  const pool = await new Pool().start();
  try {
    const started = await Promise.all(
      Array.from({ length: workers }, () => pool.worker(script, { flags: ['--concurrency', '4'] })),
    );
    return await use(pool, started);
  } finally {
    await pool.close();
  }
}

/** Milliseconds of processor time that Redis has used, and the commands that it has run. */
async function loadOf({ client }) {
  const info = await client.info();
  const field = (name) => Number(new RegExp(`${name}:([\\d.]+)`).exec(info)[1]);
  return [(field('used_cpu_sys') + field('used_cpu_user')) * 1000, field('total_commands_processed')];
}

/** The same for this process's children that have ended, and theirs: here, the coordinator and its git. */
function childTime() {
  const fields = readFileSync('/proc/self/stat', 'utf8').split(') ')[1].split(' ');
  return (Number(fields[13]) + Number(fields[14])) * 10;
}

async function main() {
  const run = (script, flags) => project({ tasks: 64, script }).run('--no-review', ...flags);
  const queued = (pool) => ['--queue', pool.url, '--parallel', '16'];
  const alone = await run(work(1), []);
  const show = (name, { ms, files }) =>
    console.log(
      `${name}: ${(ms / 1000).toFixed(1)} s, ${(alone.ms / ms).toFixed(1)}× as fast, ${isDeepStrictEqual(files, alone.files) ? 'the same' : 'OTHER'} files`,
    );
  show('Local, one at a time', alone);
  show('4 workers', await withPool(work(1), 4, (pool) => run('exit 1', queued(pool))));
  show(
    '4 workers, one killed',
    await withPool(work(1), 4, async (pool, [victim]) => {
      void sleep(2000).then(() => victim.child.kill('SIGKILL'));
      return run('exit 1', queued(pool));
    }),
  );

  const local = await run(work(0), []);
  await withPool(work(0), 1, async (pool) => {
    const remote = await run('exit 1', ['--queue', pool.url]);
    console.log(
      `A call through the queue takes ${((remote.ms - local.ms) / 64).toFixed(0)} ms longer than a local one.`,
    );
    const [before, time] = [await loadOf(pool), childTime()];
    const { ms } = await run('exit 1', queued(pool));
    const [cpu, commands] = (await loadOf(pool)).map((total, at) => (total - before[at]) / 64);
    console.log(
      `Per task in a worktree: ${(ms / 64).toFixed(0)} ms from one merge to the next, ${((childTime() - time) / 64).toFixed(0)} ms of the coordinator's processors, ${cpu.toFixed(1)} ms of Redis's, ${commands.toFixed(0)} commands.`,
    );
  });
}

void main();
