import { isDeepStrictEqual } from 'node:util';
import { seconds, times } from '../figures';
import { runLocally, runOnPool, withPool } from '../workers';
import { cell } from './trial';

/** Times one run on four workers and one serial run, as `npm run bench:queue` does. It needs `redis-server`. */
export async function* slots() {
  const queued = await withPool({ seconds: 1, workers: 4 }, (pool) => runOnPool(pool, 16));
  const serial = await runLocally(1);
  const ratio = serial.ms / queued.ms;
  // Each task leaves a file, beside the task list.
  const isRight = Object.keys(queued.files).length === 65 && isDeepStrictEqual(queued.files, serial.files);
  yield {
    what: '64 one-second tasks on 16 worker slots, against a serial run',
    cells: [
      cell(
        `${times(ratio)} (${seconds(queued.ms)} against ${seconds(serial.ms)})`,
        !isRight && 'the files are wrong',
      ),
    ],
    target: '10×',
    met: isRight && ratio >= 10,
  };
}
