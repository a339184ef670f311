import { parseLimitEnd } from '../../src/runners/failures';

const NOW = new Date(2030, 0, 5, 9, 0);

it.each([
  ['Usage limit reached|1900000000', new Date(1_900_000_000_000)],
  ['Try again at 3:15 PM.', new Date(2030, 0, 5, 15, 16)],
  ['Upgrade, or try again at Feb 2nd, 2030 12:06 AM.', new Date(2030, 1, 2, 0, 7)],
  ['Try again in 1 day 2 hours and 5 minutes.', new Date(2030, 0, 6, 11, 5)],
  ['Please try again in 1m30.5s. Visit the docs.', new Date(2030, 0, 5, 9, 1, 30, 500)],
  ['Please try again in 20ms.', new Date(2030, 0, 5, 9, 0, 0, 20)],
  ['Try again later.', undefined],
  ['Try again at 99:99 PM.', undefined],
])('reads %j', (notice, end) => {
  expect(parseLimitEnd(notice, NOW)).toEqual(end);
});
