import { status } from '../../src/scope/publish';
import { ran } from '../harness/runs';

describe('status', () => {
  it('speaks in the calling scope, and is silent outside a run', async () => {
    status('Nobody hears this.');
    const { events } = await ran(({ task }) => task('T', () => status('Waiting.', { attempt: 2 })));
    expect(events[2]).toMatchObject({
      topic: 'harness:status',
      message: 'Waiting.',
      attempt: 2,
      metadata: { taskId: 'T' },
    });
  });
});
