import { CodingAgent, wrapAgent } from '@openharness/sdk';
import { of, tap, throwError } from 'rxjs';
import { reply } from './runs';

describe('wrapAgent', () => {
  it('runs an agent in one line, with its narration', async () => {
    const heard = jest.fn();
    const coder = wrapAgent(CodingAgent, { runner: () => of(reply('Wrote it.')) }).on('narrative', heard);
    expect(await coder.run('Write hello')).toEqual({ success: true, summary: 'Wrote it.' });
    expect(heard).toHaveBeenCalledWith(expect.objectContaining({ agent: 'Coder' }));
  });

  it('makes each call a new run, which the same handlers and sinks serve', async () => {
    class Counter {
      total = 0;
      execute = (a, b) => of(0, (this.total += a + b));
    }
    const [handled, sunk] = [new Set(), new Set()];
    const counter = wrapAgent(Counter)
      .on('*', ({ metadata }) => handled.add(metadata.runId))
      .pipeTo(tap(({ metadata }) => sunk.add(metadata.runId)));
    expect([await counter.run(1, 2), await counter.run(1, 2)]).toEqual([3, 3]);
    expect([handled.size, sunk]).toEqual([2, handled]);
  });

  it('rejects, and never throws', async () => {
    const failure = new Error('no');
    await expect(wrapAgent(CodingAgent, { runner: () => throwError(() => failure) }).run('x')).rejects.toBe(
      failure,
    );
    await expect(wrapAgent(CodingAgent, { mode: 'wrong' }).run('x')).rejects.toMatchObject({
      code: 'INVALID_USAGE',
    });
  });

  it('says so when the agent has no execute method', () =>
    expect(wrapAgent(class Idle {}).run()).rejects.toMatchObject({
      code: 'INVALID_USAGE',
      message: expect.stringMatching(/Idle.*execute/),
    }));
});
