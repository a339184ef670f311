// node graphMap.mjs SHAPE N. It prints one line of JSON.
import { graphMap } from '@openharness/sdk';
import { strictEqual } from 'node:assert';
import { count, from, lastValueFrom, of } from 'rxjs';
import { upTo } from './measure.mjs';

const [shape, size] = process.argv.slice(2);
const n = Number(size);
// Each item names only later ones, so that the whole graph is held before anything starts.
const later = {
  chain: (id) => [id + 1],
  wide: (id) => (id < n - 1 ? [n - 1] : []),
  dense: (id) => upTo(20).map((step) => id + step + 1),
}[shape];
const items = upTo(n).map((id) => ({ id, after: later(id).filter((other) => other < n) }));
const options = { id: ({ id }) => id, after: ({ after }) => after, concurrency: 16 };

const began = performance.now();
const done = await lastValueFrom(
  from(items).pipe(
    graphMap(({ id }) => of(id), options),
    count(),
  ),
);
const ms = performance.now() - began;
strictEqual(done, n);
console.log(JSON.stringify({ ms }));
