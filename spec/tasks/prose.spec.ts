import { parseTasks } from '../../src/tasks/parseTasks';

function read(...lines) {
  const { preamble, sections, tasks } = parseTasks(lines.join('\n'));
  return { preamble, texts: tasks.map(({ section }) => sections?.[section ?? -1]) };
}

describe("a list's prose", () => {
  it('is the preamble up to the first section of tasks, and then that of the headings above each task', () => {
    const list = read(
      '# Lamp\nA dimmer.\n## Format\nIds first. <!-- hidden -->\n\n---',
      '## One\nGoal.\n### Tests\nUse jest.\n- [ ] T1 A\n  - detail\n\nCheckpoint.\n### Code\n- [ ] T2 B',
      '## Two\n- [ ] T3 C\n## Notes\nOther.',
    );
    expect(list).toEqual({
      preamble: '# Lamp\n\nA dimmer.\n\n## Format\n\nIds first.',
      texts: ['## One\n\nGoal.\n\n### Tests\n\nUse jest.\n\nCheckpoint.', '## One\n\nGoal.', undefined],
    });
  });

  it('is divided at the first task when there are no headings', () => {
    expect(read('Before.', '- [ ] A', '', 'After.')).toEqual({ preamble: 'Before.', texts: ['After.'] });
  });

  it('is cut to 8,000 characters with a mark, and keeps the nearest heading', () => {
    const long = '😀'.repeat(5000);
    const { preamble, texts } = read(long, '## One', long, '### Tests', 'Use jest.', '- [ ] A');
    expect(preamble).toMatch(/^😀+\n\[… cut.*\]$/u);
    expect(texts[0]).toMatch(/cut.*\]\n\n### Tests\n\nUse jest\.$/);
    for (const text of [preamble, texts[0]]) expect(text?.length).toBeLessThanOrEqual(8000);
  });

  it('is not repeated in full for each of thousands of headings', () => {
    const parts = Array.from({ length: 4000 }, (_, at) => `### Part ${at}\nGoal.\n- [ ] A`);
    expect(read('## All', 'a'.repeat(8000), ...parts).texts.join('').length).toBeLessThan(10_000_000);
  });
});
