import { harness } from '../support/exec';
import { folder } from '../support/folders';

const dir = folder({
  'tasks.md': '## Core\n- [x] T1 one\n- [ ] T2 [P] two \x1b[2J\n  - [ ] a detail\n- [ ]* T3 three\n',
});

it('shows what would run, and how many checkboxes it left out', async () => {
  expect((await harness(dir, ['tasks', 'tasks.md'])).stdout.split('\n')).toEqual([
    'Core',
    '  ✓ T1 one',
    '  ▶ T2 [P] two',
    '  · T3 (optional) three',
    '',
    'Tasks: 3. Done (✓): 1. Would run (▶): 1.',
    'Checkboxes left out, since they have no task id: 1.',
    '',
  ]);
});

it('prints every task as JSON', async () => {
  const { tasks } = JSON.parse((await harness(dir, ['tasks', 'tasks.md', '--json'])).stdout);
  expect(tasks).toHaveLength(3);
  expect(tasks[0]).toMatchObject({
    id: 'T1',
    description: 'one',
    status: 'complete',
    phase: 'Core',
    parallel: false,
    line: 2,
  });
});

it.each(['run', 'tasks'])('has --help on %s', async (command) => {
  const { status, stdout } = await harness(dir, [command, '--help']);
  expect([status, stdout]).toEqual([0, expect.stringContaining(`Usage: harness ${command}`)]);
});
