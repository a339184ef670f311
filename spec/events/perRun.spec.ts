import { perRun } from '../../src/events/perRun';
import { ran } from '../harness/runs';

describe('perRun', () => {
  it('keeps one value for each run, and none outside a run', async () => {
    let made = 0;
    const value = perRun(() => ++made);
    const twice = async ({ task }) => [value(), await task('T', value)];
    expect([(await ran(twice)).result, (await ran(twice)).result, [value(), value()]]).toEqual([
      [1, 1],
      [2, 2],
      [3, 4],
    ]);
  });
});
