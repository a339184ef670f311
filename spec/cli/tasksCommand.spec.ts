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
    'Format: checkboxes.',
    'Tasks: 3. Done (✓): 1. Would run (▶): 1.',
    'Checkboxes left out, since they are not tasks: 1.',
    '1 open checkbox is left out, and will not be ticked: line 4.',
    '',
  ]);
});

it("shows dependencies, a person's tasks and test-first tasks, and warns of what it cannot follow", async () => {
  const tasks = ['T1 Write failing tests', 'T2 [MANUAL] Sign', 'T3 Send (after T2)', 'T4 Rest (after T9)'];
  const cwd = folder({ 'tasks.md': tasks.map((task) => `- [ ] ${task}\n`).join('') });
  const { stdout, stderr } = await harness(cwd, ['tasks', 'tasks.md']);
  expect(stdout.split('\n')).toEqual([
    '  ▶ T1 (tests first) Write failing tests',
    '  ? T2 (for a person) [MANUAL] Sign',
    '  ? T3 (depends on T2) Send (after T2)',
    '  ▶ T4 Rest (after T9)',
    '',
    'Format: checkboxes.',
    'Tasks: 4. Done (✓): 0. Would run (▶): 2. Would wait for a person (?): 2.',
    '',
  ]);
  expect(stderr).toMatch(/^Line 4: .*T9/);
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
    dependsOn: [],
    manual: false,
    testFirst: false,
    skipped: false,
  });
});

it('names the list that it found in a folder, its format, its skipped tasks and its groups', async () => {
  const plan = '## Lamp\n### Task 1: One\n### Task 2: Two (skipped: not needed)\n### Task 3: Three\n';
  const cwd = folder({ 'track/plan.md': plan });
  expect((await harness(cwd, ['tasks', 'track', '--group', 'heading'])).stdout.split('\n')).toEqual([
    'Lamp',
    '  ▶ 1 One',
    '  · 2 (skipped) Two (skipped: not needed)',
    '  ▶ 3 Three',
    '',
    'Format: headings, in track/plan.md.',
    'Tasks: 3. Done (✓): 0. Would run (▶): 2. Skipped: 1.',
    'Groups: 1..3 (2 tasks).',
    '',
  ]);
});

it.each(['run', 'tasks'])('has --help on %s', async (command) => {
  const { status, stdout } = await harness(dir, [command, '--help']);
  expect([status, stdout]).toEqual([0, expect.stringContaining(`Usage: harness ${command}`)]);
});
