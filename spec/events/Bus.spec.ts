import { harnessOf, outcomeOf } from '../harness/runs';

describe('the bus', () => {
  it('queues what a handler emits behind the event that it handles', async () => {
    let emit;
    const harness = harnessOf((context) => (emit = context.emit)('one')).on('one', () => emit('two'));
    expect((await outcomeOf(harness)).lines).toEqual(['one', 'two']);
  });

  it('does not grow the stack when handlers keep emitting', async () => {
    let emit;
    const harness = harnessOf((context) => (emit = context.emit)('tick', { n: 1 }));
    harness.on('tick', ({ n }) => n < 20_000 && emit('tick', { n: n + 1 }));
    expect((await harness.run()).events).toHaveLength(20_002);
  });

  it('drops what a handler of the last event emits', async () => {
    let emit;
    const harness = harnessOf((context) => void (emit = context.emit)).on('harness:complete', () =>
      emit('late'),
    );
    expect((await outcomeOf(harness)).events).toHaveLength(2);
  });

  it('gives every event the same leading fields, so that all have one shape', async () => {
    const { events } = await outcomeOf(
      harnessOf(({ agents, task, emit }) =>
        task('T', () => (emit('note', { z: 1, seq: -1 }), agents.echo.ask('hi'))),
      ),
    );
    for (const event of events) {
      expect(Object.keys(event).slice(0, 6)).toEqual([
        'type',
        'topic',
        'seq',
        'timestamp',
        'source',
        'metadata',
      ]);
      expect(Object.getPrototypeOf(event)).toBe(Object.prototype);
    }
  });
});
