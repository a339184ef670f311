import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { runInNewContext } from 'node:vm';
import { defineHarness, remember } from '@openharness/sdk';
import fc from 'fast-check';
import { parseEvent, serializeEvent } from '../../src/recording/format';

const remembering = (value, options?) =>
  defineHarness({ agents: {}, run: () => remember('bugs', () => value) })
    .create(undefined, options)
    .run();

it('gives plain data as it is', async () => {
  const value = { list: [1, 'two', null, true], absent: undefined };
  expect((await remembering(value)).result).toBe(value);
});

it.each([
  ['a Date', [{ opened: new Date(0) }]],
  ['a Map', new Map()],
  ['a BigInt', { id: BigInt(1) }],
  ['NaN', [NaN]],
])('refuses %s on the first run, since a resumed one would get something else', async (what, value) => {
  await expect(remembering(value)).rejects.toThrow(`remember('bugs') cannot keep ${what},`);
});

class Ticket {
  id = 1;
}
class Tickets extends Array {}
const cycle = { children: [] };
cycle.children.push({ parent: cycle });
const nested = (levels) => (levels === 0 ? 'leaf' : [nested(levels - 1)]);
const hidden = (key, value) => Object.defineProperty({}, key, { value });
const throughRecording = (value) =>
  (
    parseEvent(
      serializeEvent({
        type: 'harness',
        topic: 'harness:memo',
        callId: 'x',
        timestamp: new Date(),
        metadata: {},
        value,
      } as never),
    ) as { value: unknown }
  ).value;

it.each([
  ['an instance of Ticket', '.open[1]', { open: [{}, new Ticket()] }],
  ['an instance of Tickets', '.open', { open: new Tickets() }],
  ['an object with a prototype of its own', '[0]', [Object.create({ id: 1 })]],
  ['undefined in an array', "['a b'][1]", { 'a b': [1, undefined] }],
  ['a hole in an array', '[0]', new Array(2)],
  ['a named property of an array', '.index', /a/.exec('a')],
  ['a cycle', '.children[0].parent', cycle],
  ['a Function', '.toJSON', { toJSON: () => 1 }],
  ['a property that is not enumerable', '.toJSON', hidden('toJSON', () => 1)],
  ['a Symbol', '.id', { id: Symbol('id') }],
  ['a symbol as a key', '[Symbol(id)]', { [Symbol('id')]: 1 }],
  ['a boxed String', '[0]', [Object('text')]],
  ['a boxed Boolean', '[0]', [Object(false)]],
  ['an Error', '.cause', { cause: new Error('no') }],
  ['data more than 99 levels deep', '[0]'.repeat(99), nested(100)],
])('refuses %s, and says where it is', async (what, where, value) => {
  await expect(remembering(value)).rejects.toMatchObject({
    code: 'INVALID_USAGE',
    message: expect.stringContaining(
      `cannot keep ${what}, which JSON would change. It is at value${where}. `,
    ),
  });
});

const shared = { id: 1 };

it.each([
  ['undefined', undefined],
  ['one object in two places', { first: shared, all: [shared, shared] }],
  ['an object with no prototype', Object.assign(Object.create(null), { id: 1 })],
  ['data of another realm', runInNewContext('({ list: [{ id: 1 }] })')],
  ['frozen data', Object.freeze([Object.freeze({ id: 1 })])],
  ["a library's hidden symbol", hidden(Symbol('observer'), new Map())],
  ['keys that are special elsewhere', JSON.parse('{ "__proto__": 1, "toJSON": 2, "length": 3 }')],
  ['data 99 levels deep', nested(99)],
])('keeps %s', async (_, value) => {
  expect((await remembering(value)).result).toBe(value);
  expect(throughRecording(value)).toEqual(value);
});

it('refuses no depth that a recording could hold', () => {
  expect(throughRecording(nested(100))).not.toEqual(nested(100));
});

it('accepts a value exactly when a recording gives it back', () => {
  const anything = fc.anything({
    withBigInt: true,
    withBoxedValues: true,
    withDate: true,
    withMap: true,
    withSparseArray: true,
    withTypedArray: true,
    stringUnit: 'binary',
  });
  // Shows what a value is made of, apart from properties that are undefined. -0 counts as 0.
  const shapeOf = (value) =>
    typeof value !== 'object' || !value
      ? value === 0
        ? 0
        : value
      : [
          Object.prototype.toString.call(value),
          Array.isArray(value)
            ? Array.from(value, shapeOf)
            : Object.entries(value).flatMap(([key, inner]) =>
                inner === undefined ? [] : [key, shapeOf(inner)],
              ),
        ];
  return fc.assert(
    fc.asyncProperty(anything, async (value) => {
      const isAccepted = await remembering(value).then(
        () => true,
        () => false,
      );
      expect(isAccepted).toBe(isDeepStrictEqual(shapeOf(throughRecording(value)), shapeOf(value)));
    }),
    { seed: 1, numRuns: 500, examples: [[-0]] },
  );
});

it('replays the value as it was given, although the workflow went on to change it', async () => {
  const cwd = mkdtempSync(join(tmpdir(), 'remember-'));
  const file = join(cwd, 'run.jsonl');
  const Queue = defineHarness({
    agents: {},
    cwd,
    run: async () => (await remember('ids', () => [1, 2, 3])).shift(),
  });
  try {
    const runs = [
      { record: file },
      { record: file, resume: file },
      { mode: 'replay', recording: file },
    ] as const;
    for (const options of runs) expect((await Queue.create(undefined, options).run()).result).toBe(1);
  } finally {
    rmSync(cwd, { recursive: true });
  }
});

it('gives 0 for -0, as a resumed run would get', async () => {
  expect((await remembering({ change: Math.round(-0.2) })).result).toEqual({ change: 0 });
});
