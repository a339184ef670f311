import { dollars, duration } from '../../src/cli/flagValues';

it.each([
  ['30m', 1_800_000],
  ['1H30m', 5_400_000],
  ['1.5s', 1500],
  ['250ms', 250],
  ['90', 90_000],
  ['0', 0],
])('reads the time %s', (text, ms) => {
  expect(duration(text)).toBe(ms);
});

it.each(['', 'm', '-1s', '1h30', '5 minutes', '25d'])('refuses the time %j', (text) => {
  expect(() => duration(text)).toThrow('such as 90s');
});

it('reads dollars, and nothing that only looks like them', () => {
  expect(['5', '$0.50', '.5'].map(dollars)).toEqual([5, 0.5, 0.5]);
  for (const text of ['', '1,50', '5€', 'Infinity']) expect(() => dollars(text)).toThrow('US dollars');
});
