import { parseTasks } from '../../src/tasks/parseTasks';

const parse = (...lines) => parseTasks(lines.join('\n'), 'tasks.md');
const tasks = (...lines) => parse(...lines).tasks;
const ids = (...lines) => tasks(...lines).map((task) => task.id);
const parents = (...lines) => tasks(...lines).map((task) => task.parent);
const refusal = (line, text) =>
  expect.objectContaining({
    code: 'TASK_FILE_UNSUPPORTED',
    message: expect.stringMatching(new RegExp(`^tasks.md, line ${line}: .*${text}`)),
  });

describe('a task', () => {
  it('has its id, text, phase, marks, line and details', () => {
    expect(
      parse('# Plan', '## Setup', '- [ ]* T001 [P] [US1] Add a', '  long page', '  - in src/a.ts'),
    ).toEqual({
      format: 'checkboxes',
      leftOut: 0,
      tasks: [
        {
          id: 'T001',
          description: '[US1] Add a long page',
          status: 'pending',
          phase: 'Setup',
          parallel: true,
          optional: true,
          line: 3,
          details: '- in src/a.ts',
          dependsOn: [],
          manual: false,
          testFirst: false,
          skipped: false,
        },
      ],
    });
  });

  it.each([
    ['T014a Add it', 'T014a'],
    ['T-001 Add it', 'T-001'],
    ['2.10 Add it', '2.10'],
    ['3.11.12. Add it', '3.11.12'],
    ['3.6a Add it', '3.6a'],
    ['7. Add it', '7'],
    ['**T001** Add it', 'T001'],
    ['**T001**: Add it', 'T001'],
    ['**T001 — Add it**', 'T001'],
    ['**7.** Add it', '7'],
    ['`1.2` Add it', '1.2'],
    ['[T001](t.md) Add it', 'T001'],
    ['**Task 1.1:** Add it', '1.1'],
    ['T001：Add it', 'T001'],
  ])('takes its id from "%s"', (text, id) => {
    expect(tasks(`- [ ] ${text}`)).toMatchObject([{ id, description: 'Add it', optional: false }]);
  });

  it('is done only by x or X', () => {
    const marks = ['x', 'X', ' x', ' ', '-', '~', '', '✓', 'S'];
    expect(tasks(...marks.map((mark) => `- [${mark}] T001 A`)).map((task) => task.status)).toEqual([
      ...Array(3).fill('complete'),
      ...Array(6).fill('pending'),
    ]);
  });

  it.each([
    ['T001 [US1] [P] Go', '[US1] Go', true],
    ['[P] T001 Go', 'Go', true],
    ['T001 **[P]** Go', 'Go', true],
    ['T001 Go [P]', 'Go', true],
    ['T001 Explain the [P] marker', 'Explain the [P] marker', false],
    ['T001 [P1] Go', '[P1] Go', false],
  ])('reads [P] in "%s"', (text, description, parallel) => {
    expect(tasks(`- [ ] ${text}`)).toMatchObject([{ description, parallel }]);
  });

  it('keeps what stands under it, less its children', () => {
    const list = parse(
      '- [ ] 1. Parent',
      '  - [ ] a step',
      '  - [ ] 1.1 Child',
      '    ```sh',
      '    make',
      '    ```',
      '  - _Requirements: 2_',
      '- [ ] 2. Next',
      '- [ ] not indented',
      '',
      'Prose.',
      '- [ ] a checklist',
    );
    expect(list.tasks.map((task) => task.details)).toEqual([
      '- [ ] a step\n- _Requirements: 2_',
      '```sh\nmake\n```',
      '- [ ] not indented',
    ]);
    expect(list.leftOut).toBe(3);
  });

  it('takes the notes of a plain bullet with its id', () => {
    expect(tasks('- T001 Lint', '  - Files: a.js', '  - [ ] T001 Lint')[0].details).toBe('- Files: a.js');
  });
});

describe('parents', () => {
  it('follow indentation, however deep the step', () => {
    const lines = ['- [ ] A', '        - [ ] B', '\t\t\t- [ ] C', ' - [ ] D', '- [ ] E'];
    expect(parents(...lines)).toEqual([undefined, 0, 1, 0, undefined]);
  });

  it('follow dotted ids', () => {
    const lines = ['17.', '17.1', '17.1.1', '17.2', '2.0', '2.1', '2.10', '3.1'].map((id) => `- [ ] ${id} A`);
    expect(parents(...lines)).toEqual([undefined, 0, 1, 0, undefined, 4, 4, undefined]);
  });

  it('are not taken from another list that was numbered apart', () => {
    expect(parents('# A', '- [ ] 1. A', '- [ ] 2. B', '# B', '- [ ] 1.1 C')[2]).toBeUndefined();
  });
});

describe('a file without ids', () => {
  const texts = ['5 endpoints', '2.5 seconds at most', 'UTF-8 support', 'Test', 'Test'];

  it('has a task for every checkbox', () => {
    const found = tasks('Steps:', ...texts.map((text, at) => `${at + 2}. [ ] ${text}`));
    expect(found.map((task) => task.description)).toEqual(texts);
  });

  it('gets distinct ids that outlast ticking and insertion', () => {
    const before = ids(...texts.map((text) => `- [ ] ${text}`));
    expect(new Set(before).size).toBe(5);
    expect(before.join()).toMatch(/^(t-[\da-f]{4},){4}t-[\da-f]{4}-2$/);
    expect(ids('- [ ] New', ...texts.map((text) => `- [x] ${text}`)).slice(1)).toEqual(before);
  });

  it('is not one whose items mostly start with a key', () => {
    expect(ids('- [ ] AUTH-1 A', '  - [ ] step', '- [ ] AUTH-2 B')).toEqual(['AUTH-1', 'AUTH-2']);
    expect(ids('- [ ] T001 A', '- [ ] SC-001 B', '- [ ] SC-002 C')).toEqual(['T001']);
  });
});

describe('examples', () => {
  it.each([
    ['a fence', '```md\n- [ ] T009 No\n```'],
    ['a fence in a fence', '~~~~\n~~~\n- [ ] T009 No\n~~~\n~~~~'],
    ['a fence indented too far', '        ```\n        - [ ] T009 No\n        ```'],
    ['a quoted fence', '> ```\n> - [ ] T009 No\n> ```'],
    ['a comment', '<!--\n\n- [ ] T009 No\n```\n-->'],
    ['a comment after text', 'Note <!-- old:\n- [ ] T009 No\n-->'],
    ['indented code', '\nLike this:\n\n    - [ ] T009 No\n'],
    ['a note', '- [P] T009 may run apart\n- [x](link)\n- `- [ ] T009`'],
  ])('in %s are not tasks', (_, example) => {
    expect(ids('- [ ] T001 A', example, '- [ ] T002 B')).toEqual(['T001', 'T002']);
  });

  it('do not start at a mention of a comment, or at other HTML', () => {
    const lines = ['- [ ] T001 Strip <!-- and `<!--`', '<details>', '- [ ] T002 B <!-- id -->', '</details>'];
    expect(tasks(...lines).map((task) => task.description)).toEqual(['Strip <!-- and `<!--`', 'B']);
  });

  it('do not include front matter as a phase', () => {
    expect(tasks('---', 'title: Plan', '---', '- [ ] A')).toMatchObject([{ phase: null, line: 4 }]);
  });
});

describe('a second kind of id', () => {
  const build = ['## Build', '- [x] 1.1 Add it', '- [ ] 1.2 Test it'];

  it.each([
    ['with a tag', ['## Gates', '- [ ] V4 [VERIFY] Run all', '- [ ] VF [VERIFY] End'], ['V4', 'VF']],
    ['among the tasks', ['- [ ] TR07 Review it'], ['TR07']],
    ['in a series', ['## Gates', '- [ ] V1 run all', '- [ ] V2 push', '- [ ] VF End'], ['V1', 'V2', 'VF']],
  ])('makes a task %s', (_, lines, more) => {
    expect(ids(...build, ...lines)).toEqual(['1.1', '1.2', ...more]);
  });

  it.each([
    ['a word', ['- [ ] S3 bucket exists', '- [ ] CI Passes']],
    ['a requirement', ['- [ ] FR-001 Fast', '- [ ] FR-002 Small']],
    ['an item of a checklist', ['## Checklist', '- [ ] C1 Tidy', '- [ ] C2 Neat']],
    ['a step', ['  - [ ] V1 [VERIFY] Run', '  - [ ] V2 [VERIFY] Push']],
  ])('is not %s', (_, lines) => {
    expect(ids(...build, ...lines)).toEqual(['1.1', '1.2']);
  });
});

describe('a broken fence', () => {
  it.each([
    ['a heredoc at the margin', '  ```sh\n  cat <<EOF\n## News\n- [x] Said\nEOF\n  ```'],
    ['a heredoc with no fence', '  - gh pr create --body "$(cat <<\'EOF\'\n## News\n- [x] Said\nEOF\n)"'],
    [
      'a fence in a fence of the same length',
      '  ```md\n  ## News\n  ```sh\n  make\n  ```\n  - [x] Said\n  ```',
    ],
  ])('with %s stays in its task, and hides no other', (_, code) => {
    const found = tasks('- [ ] One', code, '  - Last', '- [ ] Two', '```text', 'more', '```');
    expect(found).toMatchObject([
      { description: 'One', details: expect.stringMatching(/## News[^]*Said[^]*Last$/) },
      { description: 'Two', phase: null },
    ]);
  });
});

it('gives the line of each open box that is left out, whatever its form', () => {
  const list = parse(
    '- [ ] T001 A',
    '  - [ ] a detail',
    '  - [x] another',
    '',
    '\x1b[32m- [ ] T002 B',
    '',
    '| Safari | [ ] |',
    '```',
    '- [ ] an example',
    '```',
    'Write `[ ]` for an open task.',
  );
  expect(list.openLeftOut).toEqual([{ line: 2 }, { line: 5 }, { line: 7 }]);
});

describe('a refusal', () => {
  it.each([
    ['tickets as headings', '# Plan\n### NET-1: A\n### NET-2: B', 2, 'a heading.*"- \\[ \\] T001'],
    ['one heading among checkboxes', '- [x] T001 A\n### T002 B\ntext', 2, 'T002'],
    ['table rows', '| ID | Task |\n|-|-|\n| NET-1 | A |\n\n- [x] Reviewed', 3, 'a table row'],
    ['a box after the id', '- [x] T001 A\n- T002 [ ] B', 2, 'no checkbox in front'],
    ['plain bullets', '- T001 A\n\n# Checklist\n- [x] Reviewed', 1, 'no checkbox in front'],
    ['an open fence', '- [x] T001 A\n```\n- [ ] T002 B', 2, 'fence is not closed'],
    [
      'a lost fence',
      '- [x] T001 A\n```sh\n- [ ] T002 B\n```sh\nmake\n```\n- [ ] T003 C',
      2,
      'task on line 3',
    ],
    ['two lost fences', '- [ ] 1.1 A\n```\n- [ ] 1.2 B\n```\n- [ ] 1.3 C', 2, 'task on line 3'],
    ['a lost fence with no ids', '- [x] A\n```\n- [ ] B\n```\nmake\n```', 2, 'task on line 3'],
    ['a lost fence over a heading', '### Task 1: A\n```sh\nmake\n### Task 2: B', 2, 'task on line 4'],
    ['an open comment', '- [x] T001 A\n<!--\n- [ ] T002 B', 2, 'comment is not closed'],
    ['a comment before a box', '<!-- [a] --> - [ ] T001 A', 1, 'comment stands before'],
    ['a list indented as code', 'Tasks:\n\n    - [ ] T001 A', 3, 'indented as code'],
    ['endless nesting', `- [x] A\n${'- '.repeat(500)}B\n- [ ] C`, 2, 'nested'],
  ])('names the line for %s', (_, markdown, line, text) => {
    expect(() => parse(markdown)).toThrow(refusal(line, text));
  });

  it('spares headings and tables that only group or index tasks', () => {
    const lines = ['| T001 | A |', '## Task 1: All', '- [ ] T001 A', '### T001 notes', '## 2.1 Later'];
    expect(ids(...lines)).toEqual(['T001']);
    expect(tasks('## 1.1 Setup', '- [ ] A', '| FR-1 | Fast |')).toHaveLength(1);
  });

  it.each(['', '# Plan\n- a bullet\n- [ ]', '```\n- [ ] T001 A\n```'])(
    'says that %j has no tasks',
    (markdown) => {
      expect(() => parse(markdown)).toThrow(expect.objectContaining({ code: 'TASK_FILE_EMPTY' }));
    },
  );
});

it('reads 100,000 tasks', () => {
  const found = parseTasks(Array.from({ length: 100_000 }, (_, at) => `- [ ] T${at} A`).join('\n')).tasks;
  expect(found).toHaveLength(100_000);
  expect(found.at(-1)).toMatchObject({ id: 'T99999', line: 100_000 });
});

describe('a file within 10 MB that would take too long', () => {
  const tooLarge = (text) =>
    expect.objectContaining({ code: 'TASK_FILE_TOO_LARGE', message: expect.stringContaining(text) });

  it('is refused past 300,000 lines', () => {
    const full = `- [ ] A${'\n'.repeat(300_000)}`;
    expect(parseTasks(full).tasks).toHaveLength(1);
    for (const more of ['a', '\n', '\n- [ ] B'])
      expect(() => parseTasks(full + more)).toThrow(tooLarge('300,000 lines'));
  });

  it('is refused past 300,000 list items', () => {
    expect(() => parseTasks(`${'- '.repeat(50)}A\n`.repeat(6001))).toThrow(tooLarge('300,000 list items'));
  });

  it('is refused at an HTML tag that the parser cannot hold', () => {
    expect(() => parse(`- [ ] A\n\n<x${' a=b'.repeat(2_500_000)}>`)).toThrow(refusal(3, 'too long'));
  });
});
