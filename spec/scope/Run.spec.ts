import { setTimeout as sleep } from 'node:timers/promises';
import { currentScope } from '../../src/scope/Scope';
import { harnessOf, ran } from '../harness/runs';

describe('a run', () => {
  it('makes one value for each key, and shares it with no other run', async () => {
    let made = 0;
    const key = () => ++made;
    const value = () => currentScope().run.get(key);
    const twice = async ({ task }) => [value(), await task('T', value)];
    expect([(await ran(twice)).result, (await ran(twice)).result]).toEqual([
      [1, 1],
      [2, 2],
    ]);
  });

  it.each([
    ['completes', () => undefined, 'harness:complete'],
    ['fails', () => Promise.reject(new Error('broken')), 'harness:error'],
  ])('cleans up after its last event when it %s, and settles after that', async (_, end, lastTopic) => {
    const seen = [];
    const harness = harnessOf(() => {
      currentScope().run.onClose(() => (seen.push('cleaning'), sleep(20).then(() => seen.push('clean'))));
      return end();
    });
    await Promise.allSettled([harness.on('*', ({ topic }) => seen.push(topic)).run()]);
    expect(seen).toEqual(['harness:start', lastTopic, 'cleaning', 'clean']);
  });

  it('logs a clean-up that throws, and still does the others', async () => {
    const [logged, other] = [jest.spyOn(console, 'error').mockImplementation(), jest.fn()];
    await ran(() => {
      currentScope().run.onClose(() => JSON.parse('{'));
      currentScope().run.onClose(other);
    });
    expect([logged.mock.calls.length, other.mock.calls.length]).toEqual([1, 1]);
    logged.mockRestore();
  });
});
