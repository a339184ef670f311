import { askUser, defineHarness, ofType } from '@openharness/sdk';
import { map } from 'rxjs';
import { z } from 'zod';

it.each([
  ['3', undefined, 3],
  ['1.10', undefined, '1.10'],
  ['yes', undefined, 'yes'],
  ['false', undefined, false],
  ['{"a":[1]}', undefined, { a: [1] }],
  ['3', z.string(), '3'],
  ['1.10', z.number(), 1.1],
  ['No', z.boolean(), false],
  ['no', z.enum(['yes', 'no']), 'no'],
])('reads the typed answer %s by its schema (case %#)', async (text, schema, expected) => {
  const { result, events } = await defineHarness({
    agents: {},
    run: () => askUser<unknown>('q', { text: 'Which?', schema }),
  })
    .create()
    .control((events$) =>
      events$.pipe(
        ofType('harness:question'),
        map(() => ({ kind: 'answer', id: 'q', value: text, typed: true })),
      ),
    )
    .run();
  expect(result).toEqual(expected);
  expect(events.find(({ topic }) => topic === 'harness:answer')).toMatchObject({ value: expected });
});
