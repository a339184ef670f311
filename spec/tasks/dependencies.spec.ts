import fc from 'fast-check';
import { findPrerequisites } from '../../src/tasks/findPrerequisites';
import { parseTasks } from '../../src/tasks/parseTasks';

const parse = (...lines) => parseTasks(lines.join('\n'));
const open = (...texts) => texts.map((text) => `- [ ] ${text}`).join('\n');
/** Such as "T3:T1,T2 T4:T3". */
const show = ({ tasks }) =>
  tasks.flatMap(({ id, dependsOn }) => (dependsOn.length > 0 ? `${id}:${dependsOn}` : [])).join(' ');

describe('a dependency in a task', () => {
  const read = (text) => parse(open('T1 A', 'T2 B', 'T3 C', `T4 [P] Add it ${text}`, 'T5 [P] E'));

  it.each([
    ['(depends on T1)', 'T4:T1'],
    ['(DEPENDS ON t1)', 'T4:T1'],
    ['(depends on T1..T3)', 'T4:T1,T2,T3'],
    ['(depends on `T1`–`T3`)', 'T4:T1,T2,T3'],
    ['(depends on T1-3)', 'T4:T1,T2,T3'],
    ['(needs T1 through T3)', 'T4:T1,T2,T3'],
    ['(after T1/T3)', 'T4:T1,T3'],
    ['(requires T1 (model), T2 and T3)', 'T4:T1,T2,T3'],
    ['- blocked by T2.', 'T4:T2'],
    ['once Task 2 is done', 'T4:T2'],
    ['(depends on the schema from T2)', 'T4:T2'],
    ['(depends on T1 models and T2 services)', 'T4:T1,T2'],
    ['as in T1 (depends on T2)', 'T4:T2'],
    ['(after T1, blocks T5)', 'T4:T1 T5:T4'],
    ['(after T1, parallel with T2)', 'T4:T1'],
    ['(do not start before T2)', 'T4:T2'],
    ['(after T5)', 'T4:T5'],
    ['\n  - **Dependencies:** T1, [T2](#t2)', 'T4:T1,T2'],
    ['\n  - _Depends: T1_', 'T4:T1'],
    ['\n  - Depends on:\n    - T1 (model)\n    - T2\n  - T3 has an example', 'T4:T1,T2'],
    ['\n  - This depends on\n    T2', 'T4:T2'],
  ])('is read from %j', (text, expected) => {
    const list = read(text);
    expect([show(list), list.warnings]).toEqual([expected, undefined]);
  });

  it.each([
    '(does not depend on T1 or T2)',
    "(doesn't require T1)",
    '(no dependency on T1)',
    '(independent of T1)',
    '(can run in parallel with T1)',
    '(not blocked by T1)',
    'and show a note after saving (T1)',
    'to the code blocks from T1',
    '(requires UTF-8, depends on US1, after FR-003, needs version 2.1)',
    '(depends on docs/T1.md)',
    '\n  - Dependencies: none (parallel with T1)',
    '\n  ```\n  run after T1\n  ```',
  ])('is not read from %j', (text) => {
    const list = read(text);
    expect([show(list), list.warnings]).toEqual(['', undefined]);
  });

  it.each([
    ['(after 1.1)', '2:1.1'],
    ['(depends on 1.1-1.10)', '2:1.1,1.2,1.10'],
    ['(after Task 1)', '2:1'],
    ['(needs tasks 1.1 and 1.2)', '2:1.1,1.2'],
    ['\n  - Dependencies: 1', '2:1'],
    ['after 1.2 seconds, and retry after 1', ''],
    ['(requires version 1.2, needs Node 9.9)', ''],
    ['\n  - _Requirements: 1.1, 1.2_', ''],
  ])('tells a numbered id from a number in %j', (text, expected) => {
    const list = parse(open('1. A', '1.1 B', '1.2 C', '1.10 D', `2. Add it ${text}`));
    expect([show(list), list.warnings]).toEqual([expected, undefined]);
  });
});

describe('a dependency under a Dependencies heading', () => {
  const tasks = open('T1 A', 'T2 B', 'T3 C', 'T4 D');

  it.each([
    ['T1 → T2 -> T3', 'T2:T1 T3:T2'],
    ['T1 (setup) → T2, T3 → T4', 'T2:T1 T3:T1 T4:T2,T3'],
    ['T2 ← T1', 'T2:T1'],
    ['- T4 depends on T1–T3', 'T4:T1,T2,T3'],
    ['- T1 before T2 before T3', 'T2:T1 T3:T2'],
    ['- **T1** blocks T2, T4', 'T2:T1 T4:T1'],
    ['- Tests (T1-T2) before implementation (T3-T4)', 'T3:T1,T2 T4:T1,T2'],
    ['- T2 needs T1, T4 needs T3', 'T2:T1 T4:T3'],
    ['- T2 must follow T1 and precede T3. T4 is last.', 'T2:T1 T3:T2'],
    ['- T3 can run in parallel with T2 after T1', 'T3:T1'],
    ['- Story (T4): tests before code (T1 before T2)', 'T2:T1'],
    ['- T2–T4 are sequential', 'T3:T2 T4:T3'],
    ['- T1 and T2 can run in parallel\n- T3 does not block T4', ''],
    ['- Phase 2 depends on T1; T3 is independent of T2', ''],
    ['- US1 → US2, and 4.17 → 4.18', ''],
    ['```\nT1 --> T2\nT3 --> T4\n```', 'T2:T1 T4:T3'],
    ['### Within a story\nT2 after T1\n## Notes\nT4 after T3', 'T2:T1'],
    ['| Task | Depends on | Parallel with |\n|-|-|-|\n| T3 | T1 | T2 |', 'T3:T1'],
  ])('is read from %j', (text, expected) => {
    const list = parse(tasks, '## Dependencies & Execution Order', text);
    expect([show(list), list.warnings]).toEqual([expected, undefined]);
  });

  it('may also stand under a label', () => {
    expect(show(parse(tasks, '', 'T1 → T2', '', '**Dependencies**:', '- T3 → T4'))).toBe('T4:T3');
  });
});

describe('a dependency that cannot be followed', () => {
  it('is ignored with a warning when its id is unknown', () => {
    const list = parse(open('T1 A', 'T2 B (after T1, T9)'));
    expect(show(list)).toBe('T2:T1');
    expect(list.warnings).toEqual([expect.stringMatching(/^Line 2: no task has the id T9/)]);
  });

  it.each([
    ['neither is [P]', open('T1 A (after T2)', 'T2 B')],
    ['a barrier lies between', open('T1 [P] A (after T2)', 'T3 C', 'T2 [P] B')],
    ['a heading lies between', `${open('T1 [P] A (after T2)')}\n# Next\n${open('T2 [P] B')}`],
  ])('is dropped with a warning when it is on a later task and %s', (_, text) => {
    const list = parse(text);
    expect(show(list)).toBe('');
    expect(list.warnings).toEqual([expect.stringMatching(/^Line 1: T1 depends on T2, which comes later/)]);
  });

  it("leaves the file's order when it makes a cycle", () => {
    const list = parse(open('T1 [P] A (after T3)', 'T2 [P] B (after T1)', 'T3 [P] C (after T2)'));
    expect(show(list)).toBe('T2:T1 T3:T2');
    expect(list.warnings).toEqual([expect.stringMatching(/^Line 1: T1 depends on T3, .*cycle/)]);
  });

  it('gives no warning for a task that is done', () => {
    const lines = ['- [x] T1 A (after T9, T2; blocks T8)', '- [ ] T2 B (after T3)', '- [x] T3 C'];
    expect(parse(...lines).warnings).toBeUndefined();
  });

  it('is ignored with a warning when it joins millions of pairs', () => {
    const tasks = Array.from({ length: 3000 }, (_, at) => `T${at} A`);
    const list = parse(open(...tasks), '## Dependencies', 'T0–T1499 before T1500–T2999');
    expect(list.warnings).toEqual([expect.stringMatching(/^Line 3002: .*too many/)]);
  });

  it('is counted, not listed, past 50 warnings', () => {
    const { warnings } = parse(open(...Array.from({ length: 60 }, (_, at) => `T${at} A (after T99)`)));
    expect(warnings?.slice(50)).toEqual(['Line 51 and below: 10 more such warnings.']);
  });
});

describe('findPrerequisites', () => {
  const find = (...texts) => findPrerequisites(parse(open(...texts)).tasks);

  it("puts a parent's leaves in its place, and hands a parent's needs to its subtasks", () => {
    const found = find('1. A', '1.1 B', '1.2 C', '2. D (after task 1)', '2.1 E', '2.2 F (after 2.1)');
    expect(found).toEqual([[], [], [], [1, 2], [1, 2], [1, 2, 4]]);
  });

  it('takes a repeated id for the nearest task above', () => {
    expect(find('T1 A', 'T1 B', 'T2 C (after T1)', 'T1 D')[2]).toEqual([1]);
  });

  it('finds none in a list that an earlier version stored', () => {
    const tasks = parse(open('T1 A', 'T2 B (after T1)')).tasks.map((task) => ({
      ...task,
      dependsOn: undefined,
    }));
    expect(findPrerequisites(tasks)).toEqual([[], []]);
  });

  it('always leaves an order in which every task can run', () => {
    const id = fc.integer({ min: 1, max: 8 });
    const item = fc.record({ id, after: fc.array(id, { maxLength: 2 }), depth: fc.nat(2), p: fc.nat(3) });
    const property = fc.property(fc.array(item, { minLength: 1, maxLength: 10 }), (items) => {
      const { tasks } = parse(
        ...items.map(
          ({ id, after, depth, p }) =>
            `${'  '.repeat(depth)}- [ ] T${id} ${p ? '[P]' : ''} A (after ${after.map((n) => `T${n}`)})`,
        ),
      );
      const needs = findPrerequisites(tasks);
      const leaves = [...tasks.keys()].filter((index) => !tasks.some(({ parent }) => parent === index));
      const waitsByOrder = (a, b) => b < a && leaves.some((at) => b <= at && at <= a && !tasks[at].parallel);
      const done = new Set();
      const isReady = (a) =>
        [...needs[a], ...leaves.filter((b) => waitsByOrder(a, b))].every((b) => done.has(b));
      leaves.forEach(() => leaves.filter(isReady).forEach((index) => done.add(index)));
      expect(done.size).toBe(leaves.length);
    });
    fc.assert(property, { numRuns: 300 });
  });
});
