import { defineHarness, remember } from '@openharness/sdk';

const remembering = (value) =>
  defineHarness({ agents: {}, run: () => remember('bugs', () => value) })
    .create()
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
