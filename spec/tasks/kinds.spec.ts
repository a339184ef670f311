import { parseTasks } from '../../src/tasks/parseTasks';

const flagged = (flag, ...lines) =>
  parseTasks(lines.join('\n')).tasks.flatMap((task) => (task[flag] ? task.id : []));

describe("a person's task", () => {
  const manual = (...lines) => flagged('manual', ...lines);

  it.each([
    '[US1] [MANUAL] Rotate the keys',
    '`[MANUAL]` Rotate the keys',
    'Rotate the keys (manual)',
    'Switch payments to live mode (manual)',
    'Ask the user to confirm before proceeding',
    'Rotate the keys - **HUMAN ONLY**',
    'HUMAN ONLY: rotate the keys',
    'Check the layout (manual testing required)',
    'Manual test: log in on a phone',
    '[US2] Manual smoke test of the lamp',
    'Run the manual QA checklist',
    'Manually verify the colours',
    'Test the dimmer manually in Safari',
    "Task: Conductor - User Manual Verification 'Phase 1'",
    'Ask the user which region to use',
    'Get stakeholder sign-off',
    'Rotate the keys\n  - **Owner**: human',
  ])('is read from %j, in any letter case', (text) => {
    expect(manual(`- [ ] T1 ${text}`, `- [ ] T2 ${text.toUpperCase()}`)).toEqual(['T1', 'T2']);
  });

  it.each([
    'Write the user manual',
    'Add a manual refresh button',
    'Manual refresh button in the toolbar',
    'Add a dialog to ask the user for confirmation',
    'Automate the manual test',
    'Write the manual test guide in tests/manual/a.md',
    'Verify that a user can refresh manually',
    'Manually parse the header',
    'Add a human-only route',
    'Add a gearbox type (manual) to the car model',
    'Add the sync modes (manual, automatic)',
    'Ask the user for their name on first launch',
    'Ask user to confirm before deleting a file',
    'Request user approval for each tool in src/agent.ts',
    'Manual task creation form',
    'Link to the [manual](docs/a.md)',
    'Parse the `[MANUAL]` tag',
    'Checkpoint - Ensure all tests pass, ask the user if questions arise.',
    'Add the dimmer\n  - Manual test: turn it',
  ])('is not read from %j', (text) => {
    expect(manual(`- [ ] T1 ${text}`)).toEqual([]);
  });

  it('is any task under such a heading, label or parent', () => {
    const found = manual(
      '## Phase 4: Manual Testing\n- [ ] T1 A\n### Phones\n- [ ] T2 B',
      '## Manual review queue\n- [ ] T3 C',
      '## Automated and manual tests\n- [ ] T4 D\n- [ ] T5 [MANUAL] E\n  - [ ] T6 F',
      '\n**Manual checks:**\n- [ ] T7 G\n\n**Then:**\n- [ ] T8 H',
    );
    expect(found).toEqual(['T1', 'T2', 'T5', 'T6', 'T7']);
  });

  it('is not one that writes the manual, under a heading of that name', () => {
    expect(manual('## Manual', '- [ ] T1 Write chapter one of the manual', '- [ ] T2 Log in')).toEqual([
      'T2',
    ]);
  });
});

describe('a test-first task', () => {
  const testFirst = (...lines) => flagged('testFirst', ...lines);

  it.each([
    'Write failing tests for the dimmer',
    '[US1] Add a failing contract test for POST /lamps',
    'Add failing success, conflict, and bad-input tests',
    'Write failing tests; implement in T9',
    '[RED] Dimmer rejects 101%',
    'RED: dimmer rejects 101%',
    'Write a dimmer test, which must fail for now',
    'Contract test for GET /lamps (must fail)',
    'Write a dimmer test and see it fail',
    'Write dimmer tests\n  - Ensure they fail',
    'Run the tests and confirm they fail',
    'Write the dimmer tests first',
    'Add tests that initially fail',
    'Red: add a test for the dimmer',
  ])('is read from %j, in any letter case', (text) => {
    expect(testFirst(`- [ ] T1 ${text}`, `- [ ] T2 ${text.toUpperCase()}`)).toEqual(['T1', 'T2']);
  });

  it.each([
    'Fix the failing tests',
    'Make the failing tests pass',
    'Test that login fails with a bad password',
    'Write a test: login with a bad password must fail',
    'Write a test that sends a bad password and verify it fails',
    'Write tests for the dimmer',
    'Add a test first-run users would hit',
    'Add the dimmer (write failing tests first)',
    'Add an error colour (red)',
    'Red: add the error colour to the theme',
    'Test first name validation',
    'Write first name tests',
    'Add tests for a request that initially fails and is retried',
    'Add tests for the list: pinned tests first, then by date',
    'Write a failing test, then implement the dimmer',
    'Write a failing test and make it pass',
    'Dimmer\n  - Write a failing test\n  - Implement it',
    'Write a failing test\n  - [ ] Step 2: Write minimal implementation',
  ])('is not read from %j', (text) => {
    expect(testFirst(`- [ ] T1 ${text}`)).toEqual([]);
  });

  it.each([
    '## Phase 2: Tests First',
    '## Dimmer (TDD)',
    '## Dimmer\n**These tests MUST be written and MUST FAIL before ANY implementation**',
    '## Dimmer\n> Write these, ensure they FAIL\n### Contracts',
  ])('is one that writes tests under %j', (heading) => {
    const tasks = [
      'T1 Contract test for GET /lamps',
      'T2 Implement the dimmer',
      'T3 Add the model with tests',
    ];
    const lines = [heading, ...tasks.map((text) => `- [ ] ${text}`), '## Polish', '- [ ] T4 Add unit tests'];
    expect(testFirst(...lines)).toEqual(['T1']);
  });

  it('may name only its case under a heading that is all about tests', () => {
    expect(testFirst('## Tests first', '- [ ] T1 GET /lamps returns 200')).toEqual(['T1']);
    expect(testFirst('## Implementation (tests first)', '- [ ] T1 Lamp model')).toEqual([]);
  });

  it('is not one under a heading that declines it', () => {
    expect(testFirst('## Tests (no TDD)', '- [ ] T1 Add unit tests')).toEqual([]);
  });

  it('is one whose tests the next task is to pass', () => {
    expect(testFirst('- [ ] T1 Write a test', '- [ ] T2 Implement it to pass the test')).toEqual(['T1']);
  });

  it('is one under Tests, before Implementation, where the list asks for failing tests elsewhere', () => {
    const phases = '## Tests\n- [ ] T1 Test A\n## Implementation\n- [ ] T2 A\n## More tests\n- [ ] T3 Test B';
    expect(testFirst('# Lamp', 'Tests must fail first.', phases)).toEqual(['T1']);
    expect(testFirst('# Lamp', phases)).toEqual([]);
  });
});
