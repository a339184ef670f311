// 64 one-second tasks on 4 workers of concurrency 4, against one at a time. npm run bench:queue
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { runLocally, runOnPool, withPool } from './workers';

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
  const alone = await runLocally(1);
  const show = (name, { ms, files }) =>
    console.log(
      `${name}: ${(ms / 1000).toFixed(1)} s, ${(alone.ms / ms).toFixed(1)}× as fast, ${isDeepStrictEqual(files, alone.files) ? 'the same' : 'OTHER'} files`,
    );
  show('Local, one at a time', alone);
  show('4 workers', await withPool({ seconds: 1, workers: 4 }, (pool) => runOnPool(pool, 16)));
  show(
    '4 workers, one killed',
    await withPool({ seconds: 1, workers: 4 }, async (pool, [victim]) => {
      void sleep(2000).then(() => victim.child.kill('SIGKILL'));
      return runOnPool(pool, 16);
    }),
  );

  const local = await runLocally(0);
  await withPool({ seconds: 0, workers: 1 }, async (pool) => {
    const remote = await runOnPool(pool, 1);
    console.log(
      `A call through the queue takes ${((remote.ms - local.ms) / 64).toFixed(0)} ms longer than a local one.`,
    );
    const [before, time] = [await loadOf(pool), childTime()];
    const { ms } = await runOnPool(pool, 16);
    const [cpu, commands] = (await loadOf(pool)).map((total, at) => (total - before[at]) / 64);
    console.log(
      `Per task in a worktree: ${(ms / 64).toFixed(0)} ms from one merge to the next, ${((childTime() - time) / 64).toFixed(0)} ms of the coordinator's processors, ${cpu.toFixed(1)} ms of Redis's, ${commands.toFixed(0)} commands.`,
    );
  });
}

void main();
