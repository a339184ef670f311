import { join } from 'node:path';
import { parseTasks } from '../../src/tasks/parseTasks';
import { readTasks } from '../../src/tasks/readTasks';
import { TaskMarks } from '../../src/tasks/TaskMarks';
import { read } from '../support/exec';
import { folder, write } from '../support/folders';

const parse = (...lines) => parseTasks(lines.join('\n'));
const ids = (...lines) => parse(...lines).tasks.map(({ id }) => id);

function tickLast(text, edited = text) {
  const dir = folder({ 'plan.md': text });
  const list = readTasks(join(dir, 'plan.md'));
  write(dir, { 'plan.md': edited });
  new TaskMarks(join(dir, 'plan.md'), list).tick(list.tasks.length - 1);
  return read(dir, 'plan.md');
}

it('makes a task of a heading and its whole section', () => {
  const list = parse(
    '# Plan',
    'Build a lamp.',
    '## Core',
    '### T001: [P] Add it',
    '**Depends on**: nothing',
    '#### Steps',
    '- [ ] write it',
    '### Step 2',
    '---',
    '### T002 Test it (after T001)',
    '**Status**: In progress, half of it is there',
    '## Done when',
    '- [ ] It shines',
  );
  expect(list).toMatchObject({
    preamble: '# Plan\n\nBuild a lamp.',
    openLeftOut: [{ line: 13 }],
    tasks: [
      {
        id: 'T001',
        description: 'Add it',
        parallel: true,
        phase: 'Core',
        line: 4,
        details: '**Depends on**: nothing\n#### Steps\n- [ ] write it\n### Step 2',
      },
      { id: 'T002', dependsOn: ['T001'], details: 'Note on its status: half of it is there' },
    ],
  });
});

it.each([
  ['Task 3: Add it', '3'],
  ['Task 1.10 — Add it', '1.10'],
  ['➕ Task 6b: Add it', '6b'],
  ['**Task A.1: Add it**', 'A.1'],
  ['Task N: Add it', 'N'],
  ['TASK-01: Add it', 'TASK-01'],
  ['T002 [P]: Add it', 'T002'],
  ['Iteration 2: Add it', '2'],
  ['任务 1：Add it', '1'],
  ['7. Add it', '7'],
])('takes the id from "### %s"', (heading, id) => {
  expect(parse(`### ${heading}`, '- [ ] step').tasks).toMatchObject([{ id, description: 'Add it' }]);
});

it.each([
  '### Task 1: Add it ✅',
  '### ✅ Task 1: Add it',
  '### [x] Task 1: Add it',
  '### - [X] Task 1: Add it',
  '### Task 1: [x] Add it',
  '### Task 1: Add it [x]',
  '### Task 1: Add it — DONE',
  '### Task 1: Add it ✅ COMPLETED 2026-01-02',
  '### Task 1: Add it (✅ Done)',
  '###\u00A0Task 1: Add it ✅',
  '### Task 1: Add it (Completed 2026-01-02)',
  '### ~~Task 1: Add it~~ ✅ **Done**',
  '### Task 1: Add it\n- **Status:** ✅ Complete\n- [ ] a step that was never ticked',
  '### Task 1: Add it\n- [x] a step\n- [ ] another (skipped: not needed)',
])('reads %j as done', (text) => {
  expect(parse(text).tasks).toMatchObject([{ id: '1', description: 'Add it', status: 'complete' }]);
});

it.each([
  '### Task 1: Set the state to DONE',
  '### Task 1: Mark the order complete',
  '### Task 1: Add the page (complete rewrite)',
  '### Task 1: Show ✅ in the list',
  '### Task 1: Make the header sticky (fixed)',
  '### Task 1: Close a ticket\nIt then has:\n- status: closed',
  '### Task 1: Accept [x] in lists',
  '### [ ] Task 1: Add it\n- [x] a step',
  '### ✅ Task 1: Add it\n**Status**: Not started',
  '### Task 1: Add it\n**Status:** ✅ Done | ❌ Open',
  '### Task 1: Add it\n```\nStatus: Done\n- [x] a step\n```',
])('reads %j as open', (text) => {
  expect(parse(text).tasks).toMatchObject([{ status: 'pending' }]);
});

it.each([
  ['### [« |x»] Task 1: Add it'],
  ['### «⬜|✅» Task 1: Add it'],
  ['### Task 1: Add it «⏳|✅»'],
  ['### Task 1: Add it«| ✅» ###  '],
  ['### Task 1: Add it«| ✅» <!-- id: 7 -->'],
  ['Task 1: Add it«| ✅»\n---'],
  ['### Task 1: A (DONE)\n### Task 2: B«| (DONE)»'],
  ['### Task 1: A\n**Status**: «⏳ Pending|✅ Done», soon\n- [« |x»] a step'],
  ['### Task 1: A\nStatus: COMPLETE\n### Task 2: B\nStatus: «TODO|COMPLETE»'],
  ['### Task 1: A\n- [« |x»] a step\n- [ ] another (skipped)\n- [ ] [MANUAL] sign it'],
  ['### Task 1: A\n**Status**: «❌ Not Implemented|✅ Done»'],
  ['### Task 1: A«| ✅»\n**Status**: Blocked by legal'],
  ['### ~~Task 1: A~~ (deferred)«| ✅»'],
])('ticks %j by its own mark, or adds one', (template) => {
  const [before, after] = ['$1', '$2'].map((side) => template.replace(/«(.*?)\|(.*?)»/g, side));
  expect(tickLast(before)).toBe(after);
  expect(parse(after).tasks.at(-1).status).toBe('complete');
});

it('keeps to its numbered headings when a labelled one is added during a run', () => {
  const plan = '### 1. Add it\n- [ ] step\n';
  expect(tickLast(plan, `${plan}## Task 9: Later\n`)).toBe('### 1. Add it\n- [x] step\n## Task 9: Later\n');
});

it('nests headings, and counts a parent with no mark as done when its children are', () => {
  const list = parse('## Task 1: A', '### Task 1.1: B ✅', '## Task 2: C', '### 2.1 D', '### 1. No task');
  expect(list.tasks.map(({ id, parent, status }) => [id, parent, status])).toEqual([
    ['1', undefined, 'complete'],
    ['1.1', 0, 'complete'],
    ['2', undefined, 'pending'],
    ['2.1', 2, 'pending'],
  ]);
});

it('gives a heading with steps of its own to an agent, even if others stand under it', () => {
  const { tasks } = parse('## Task 1: A', '- [ ] step', '### Task 1.1: B');
  expect(tasks.map(({ parent }) => parent)).toEqual([undefined, undefined]);
});

it('warns of a line that looks like a task and is not read as one', () => {
  const { warnings } = parse('### Task 1: A', '### Task 2: B', '###Task 3: C', '### Tasks 4-5: D');
  expect(warnings).toEqual([expect.stringMatching(/^Line 3: /), expect.stringMatching(/^Line 4: /)]);
});

it('takes no title, range or recap for a task', () => {
  const plan = [
    '# Task 2: Lamp',
    '### Task 1: A',
    '### Task 2: B',
    '### Tasks 3-5: later',
    '### Task 1 notes',
  ];
  expect(ids(...plan, '## Results', '### Task 2: It went well')).toEqual(['1', '2']);
});

it('reads past a fence that holds fences', () => {
  const code = ['```markdown', '## Usage', '```sh', 'make', '```', '### Task 1: An example', '```'];
  expect(ids('### Task 1: A', ...code, '### Task 2: B', '```sh', 'make', '```')).toEqual(['1', '2']);
});

it.each([
  ["OpenSpec's phases", '## 1. Setup\n- [ ] A\n- [ ] B\n## 2. Core\n- [ ] C'],
  ['dotted phases', '## Phase 1\n### 1.1 Setup\n- [ ] A\n- [ ] B\n### 1.2 Core\n- [ ] C'],
  ['numbered groups', '## High priority\n### 1. Setup\n- [ ] A\n- [ ] B\n### 2. Core\n- [ ] C'],
  ['headings over ids', '### Task 1: Setup\n- [ ] 1.1 A\n- [ ] 1.2 B\n### Task 2: Core\n- [ ] 2.1 C'],
  ['priorities', '# Plan\n### 1. High priority\n- [ ] A\n- [ ] B\n### 2. Low priority\n- [ ] C'],
  ['a title', '# Task: Lamp\n- [ ] A\n- [ ] B\n- [ ] C'],
  ['numbered decisions', '### 1. Use LEDs\n### 2. No dimmer\n## Work\n- [ ] A\n- [ ] B\n- [ ] C'],
])('leaves the checkboxes as the tasks under %s', (_, text) => {
  const { format, tasks } = parse(text);
  expect([format, tasks.map(({ description }) => description)]).toEqual(['checkboxes', ['A', 'B', 'C']]);
});
