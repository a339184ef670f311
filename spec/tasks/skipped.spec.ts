import { parseTasks } from '../../src/tasks/parseTasks';

const skipped = (...lines) => parseTasks(lines.join('\n')).tasks.map((task) => task.skipped);

it.each([
  'T1 Tidy it (skipped: not needed)',
  'T1 Tidy it (Skipped - no time) and more',
  'T1 Tidy it (deferred)',
  'T1 Tidy it (CANCELLED)',
  'T1 Tidy it (skipped due to time)',
  'T1 SKIP: tidy it',
  'T1 [US2] [DEFERRED] Tidy it',
  'T1 Tidy it. DEFERRED to a later change',
  'T1 Tidy it. Deferred until spring',
  'T1 Tidy it — **CANCELLED**',
  'T1 Tidy it DEFERRED',
  'T1 DEFERRED: tidy it',
  'T1 Tidy it - N/A',
  'T1 ~~Tidy it~~',
  '~~T1~~ Tidy it',
  'T1 Tidy it\n  - **Status**: Deferred',
])('skips %j', (text) => {
  expect(skipped(`- [ ] ${text}`)).toEqual([true]);
});

it.each([
  'Deferred payment handling',
  'DEFERRED payment handling',
  'Skipped tests are listed',
  'Skip the intro on a second visit',
  'Add lazy (deferred) loading',
  'Create the folder (skip if it exists)',
  'Set the state to SKIPPED',
  'Add the states PENDING, SKIPPED',
  'Roll the order back (cancelled)',
  'Print `(skipped: reason)` for such tests',
  'Use ~~moment~~ dayjs',
  '~~Use Redis~~ Use Postgres',
  'Emit SKIPPED for unchanged files',
  'Add the enum value DEFERRED',
  'Cancelled: show a grey badge',
  'Test the refund (cancelled - full refund)',
  'Add the endpoint\n  - It returns:\n  - status: cancelled',
  'Add the states\n  - SKIPPED: it did not run',
])('runs %j', (text) => {
  expect(skipped(`- [ ] T1 ${text}`)).toEqual([false]);
});

it('leaves a bare [-] open, and a ticked task done', () => {
  expect(skipped('- [-] T1 Tidy it', '- [x] T2 Tidy it (skipped)')).toEqual([false, false]);
});

it('follows a heading, a parent, and children that are all skipped', () => {
  const nested = ['- [ ] 1. A (deferred)', '  - [ ] 1.1 B', '- [ ] 2. C', '  - [ ] 2.1 D (deferred)'];
  const rest = ['## Deferred payments', '- [ ] 3. E', '## Phase 9 (deferred)', '- [ ] 4. F'];
  expect(skipped(...nested, ...rest)).toEqual([true, true, true, true, false, true]);
});
