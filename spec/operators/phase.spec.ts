import { phase, task } from '@openharness/sdk';
import { ran } from '../harness/runs';
import { behavesAsAScope } from './scopeOperator';

describe('phase', () => {
  behavesAsAScope('phase', phase);

  it('labels what happens inside with the nearest phase', async () => {
    const { events } = await ran(async ({ emit }) => {
      await phase('Outer', async () => {
        await phase('Inner', () => task('T', () => emit('note')));
        emit('note');
      });
      emit('note');
    });
    const notes = events.filter(({ type }) => type === 'note');
    expect(notes.map(({ metadata }) => metadata.phase)).toEqual(['Inner', 'Outer', undefined]);
  });
});
