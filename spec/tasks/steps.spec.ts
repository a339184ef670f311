import { parseTasks } from '../../src/tasks/parseTasks';

const parse = (...lines) => parseTasks(lines.join('\n'));
const words = (...lines) => parse(...lines).tasks.map(({ description }) => description);
const CHECK = "Task: Conductor - User Manual Verification 'Phase 1'";

describe('a Conductor plan', () => {
  it('keeps the ids of a plain list, and gives each task its steps', () => {
    // The id is the start of the text's SHA-256.
    expect(
      parse('- [ ] Task: Add the dimmer', '    - [ ] Write it', '- [ ] Sub-task: Test it'),
    ).toMatchObject({
      leftOut: 0,
      tasks: [{ id: 't-63ff', details: '    - [ ] Write it\n- [ ] Sub-task: Test it' }],
    });
  });

  it('has tasks with no label, but takes no phase or checklist for one', () => {
    const plan = ['- [ ] **Phase 1**', '  - [ ] Task: A', '  - [ ] **Task:** B', '## Phase 2', '- [ ] C'];
    expect(words(...plan, '## Success criteria', '- [ ] D')).toEqual(['Task: A', '**Task:** B', 'C']);
  });

  it.each([
    ['under a task', ['- [ ] Task: A', `    - [ ] ${CHECK}`]],
    ['under a heading', ['### Task 1.1: A', '- [ ] step', `- [ ] ${CHECK}`]],
  ])("leaves a person's check %s to that person", (_, lines) => {
    const { tasks } = parse(...lines);
    expect(tasks.map(({ manual, parent }) => [manual, parent])).toEqual([
      [false, undefined],
      [true, undefined],
    ]);
  });

  it('goes by the box of a task, and names the open steps of one that is done', () => {
    expect(parse('- [x] Task: A', '  - [ ] step', '- [ ] Task: B', '  - [x] step')).toMatchObject({
      tasks: [{ status: 'complete' }, { status: 'pending' }],
      openLeftOut: [{ line: 2 }],
    });
  });
});

describe('a BMAD story', () => {
  it.each(['Tasks / Subtasks', 'Tasks/Subtasks', '4. Tasks & Sub-tasks', 'Tasks'])(
    'has its tasks under "%s"',
    (title) => {
      const story = [
        '# Story 1.1',
        '## Acceptance Criteria',
        '- [ ] 1. No',
        `## ${title}`,
        '- [ ] A',
        '  - [ ] 1.1 No',
      ];
      const rest = [
        '### Review Follow-ups',
        '- [ ] B',
        '## Dev Agent Record',
        '### Tasks Completed',
        '- [x] A',
      ];
      expect(words(...story, ...rest)).toEqual(['A', 'B']);
    },
  );

  it('may have headings as its tasks', () => {
    const list = parse('## Tasks / Subtasks', '### Task 1: A', '- [ ] step', '## QA Results', '- [ ] No');
    expect(list).toMatchObject({ format: 'headings', tasks: [{ id: '1' }] });
  });

  it('has no tasks before they are written', () => {
    expect(() => parse('# Story 1.1', '## Acceptance Criteria', '- [ ] No', '## Tasks / Subtasks')).toThrow(
      'no tasks',
    );
  });

  it('is not any list with the heading "Tasks"', () => {
    expect(words('## Tasks', '- [ ] A', '  - [ ] B', '## Later', '- [ ] C')).toEqual(['A', 'B', 'C']);
  });
});
