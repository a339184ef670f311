import { ran } from './runs';

const emitted = async (...args) => (await ran(({ emit }) => emit(...args))).events[1];

describe('emit', () => {
  it('puts the fields both in data and on the event, where the common ones win', async () => {
    const data = { passed: 5, type: 'x', topic: 'harness:complete', seq: 9, source: 'me', data: 1 };
    expect(await emitted('summary', data)).toMatchObject({
      passed: 5,
      type: 'summary',
      topic: 'summary',
      seq: 1,
      source: 'Harness',
      data,
    });
  });

  it('needs no data', async () => expect(await emitted('ping')).toHaveProperty('data', {}));

  it('keeps an event plain when parsed JSON has a __proto__ key', async () => {
    expect(Object.getPrototypeOf(await emitted('x', JSON.parse('{"__proto__":{}}')))).toBe(Object.prototype);
  });

  it.each([
    [
      'narrative',
      { text: 'Hi.' },
      { type: 'narrative', topic: 'agent:narrative', agent: 'Harness', text: 'Hi.' },
    ],
    [
      'narrative',
      { text: 'Hi.', agent: 'Me', importance: 'critical' },
      { source: 'Me', metadata: { importance: 'critical' } },
    ],
    [
      'harness:status',
      { message: 'Waits.', importance: 'detailed' },
      { type: 'harness', message: 'Waits.', metadata: { importance: 'detailed' } },
    ],
    ['harness:plan', { tasks: ['a'] }, { type: 'harness', topic: 'harness:plan', tasks: ['a'] }],
  ])('sends the built-in %s', async (name, data, event) =>
    expect(await emitted(name, data)).toMatchObject(event),
  );

  it.each(['task', 'task:complete', 'harness:complete', 'error', 'step', 'agent:text', '*', '', undefined])(
    'refuses the name %p',
    async (name) =>
      expect(await emitted(name)).toMatchObject({ topic: 'harness:error', code: 'INVALID_USAGE' }),
  );

  it('does nothing after the run, whatever the name', async () => {
    const { result: emit, events } = await ran((context) => context.emit);
    emit('late', { a: 1 });
    emit('task');
    expect(events).toHaveLength(2);
  });
});
