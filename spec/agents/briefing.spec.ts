import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { CodingAgent, ReviewAgent, wrapAgent } from '@openharness/sdk';
import { recorded } from '../recording/recordings';
import { git, repository, write } from '../support/folders';
import { replying } from './scripted';

async function requestOf(agent, ...args) {
  const runner = replying('{"passed":true}');
  await wrapAgent(agent, { runner }).run(...args);
  return runner.requests[0];
}
const toCoder = async (options, task = 'Add it') => (await requestOf(CodingAgent, task, options)).prompt;
const toReviewer = async (options, summary = 'Added') =>
  (await requestOf(ReviewAgent, 'Add it', summary, options)).prompt;
const many = (count, make) => Array.from({ length: count }, (_, i) => make(i + 1));
const lines = (count, text) => many(count, (n) => `${text} ${n}\n`).join('');

/** Git's own patch from `before` to `after`, in which `undefined` deletes a file. */
function patchOf(before, after) {
  const dir = repository(before);
  for (const [name, content] of Object.entries<string | Buffer>(after)) {
    if (content === undefined) rmSync(join(dir, name));
    else write(dir, { [name]: content });
  }
  git(dir, 'add', '-A');
  return git(dir, 'diff', '--cached', '--binary', '--no-renames');
}

describe('with no briefing', () => {
  it("leaves the Coder's prompt as it was released", async () => {
    expect(await toCoder({ context: 'C </task>', feedback: 'F' })).toBe(
      'Do this task in the current directory.\n\n<task>\nAdd it\n</task>\n\nFor background only:\n\n<context>\nC </task>\n</context>\n\nAn earlier attempt was not accepted. Unless the feedback says otherwise, its changes are still in the files. Put this right:\n\n<feedback>\nF\n</feedback>',
    );
  });

  it("leaves the Reviewer's prompt as it was released", async () => {
    expect(await toReviewer({ context: 'C' })).toBe(
      'Review the work on this task. Read the files in the current directory before you decide.\n\n<task>\nAdd it\n</task>\n\nFor background only:\n\n<context>\nC\n</context>\n\nThe Coder claims:\n\n<summary>\nAdded\n</summary>',
    );
  });
});

it('replays a recording that was made with no briefing', async () => {
  const flow =
    (coding, review) =>
    async ({ agents }) => {
      await agents.coder.execute('Add it', { context: 'Phase 1', ...coding });
      return agents.reviewer.review('Add it', 'Added', review);
    };
  const agents = { coder: CodingAgent, reviewer: ReviewAgent };
  const { replay } = await recorded(flow({}, {}), { agents, runner: replying('{"passed":true}') });
  const both = { notes: 'N', documents: ['spec.md'], testFirst: true };
  const coding = {
    ...both,
    reports: [{ id: 'T1', summary: 'S' }],
    checks: [{ command: 'c' }],
    changedFiles: ['a'],
  };
  const review = { ...both, diff: '', checks: [{ command: 'c', passed: true, output: 'o' }] };
  expect((await replay({}, flow(coding, review))).result).toEqual({ passed: true, feedback: '' });
});

describe.each([
  ['Coder', toCoder, /Do not implement the feature/],
  ['Reviewer', toReviewer, /fail for the right reason/],
])('the %s', (_, promptOf, testFirstRule) => {
  it('is given the notes and the documents', async () => {
    const prompt = await promptOf({ notes: 'Use tabs & {{task}}', documents: ['a/spec.md', 'plan.md'] });
    expect(prompt).toContain('<notes>\nUse tabs & {{task}}\n</notes>');
    expect(prompt).toContain('<documents>\n- a/spec.md\n- plan.md\n</documents>');
  });

  it('keeps both ends of long notes, and splits no character', async () => {
    const prompt = await promptOf({ notes: `Preamble${'語'.repeat(50_000)}Heading` });
    expect(prompt).toMatch(/Preamble語+\n\[… \d+ bytes cut …\]\n語+Heading/);
  });

  it('is told of tests first only for such a task', async () => {
    expect(await promptOf({ testFirst: true })).toMatch(testFirstRule);
    expect(await promptOf({ testFirst: false, notes: ' \n', documents: [], checks: [] })).toBe(
      await promptOf({}),
    );
  });

  it.each([
    { notes: 7 },
    { documents: 'spec.md' },
    { testFirst: 'no' },
    { checks: ['npm test'] },
    { checks: [null] },
  ])('refuses %j', async (options) => {
    const message = expect.stringContaining(`The option ${Object.keys(options)[0]} is`);
    await expect(promptOf(options)).rejects.toMatchObject({ code: 'INVALID_USAGE', message });
  });
});

describe('the Coder', () => {
  it('gets the last ten reports, cut short, and the count of the rest', async () => {
    const prompt = await toCoder({
      reports: many(500, (n) => ({ id: `T${n}`, summary: 'word '.repeat(2000) })),
    });
    expect(prompt.match(/^- T\d+/gm)).toEqual(many(10, (n) => `- T${490 + n}`));
    expect(prompt).toContain('only the latest are shown');
    expect(prompt.length).toBeLessThan(10_000);
  });

  it('is told which checks may stay red', async () => {
    const prompt = await toCoder({
      checks: [{ command: 'npm run lint' }, { command: 'npm test', mayFail: true }],
    });
    expect(prompt).toMatch(/- npm run lint\n- \(may fail for now\) npm test\n[^]*may stay red/);
    expect(await toCoder({ checks: [{ command: 'npm test' }] })).not.toMatch(/may (fail|stay)/);
  });

  it('is told which files an earlier attempt left', async () => {
    expect(await toCoder({ feedback: 'Timed out', changedFiles: ['a.ts'] })).toMatch(
      /Timed out[^]*half done[^]*- a\.ts/,
    );
  });
});

describe('the Reviewer', () => {
  it('is told that no file changed, but only if that is known', async () => {
    expect(await toReviewer({ diff: '' })).toMatch(/No file changed.*alone does not fail/);
    expect(await toReviewer({ notes: 'N' })).not.toMatch(/changed/);
  });

  it('sees a short diff whole, with its deletions', async () => {
    const diff = patchOf({ gone: 'old\n', kept: 'a\n' }, { gone: undefined, kept: 'b\n' });
    const prompt = await toReviewer({ diff });
    expect(prompt).toContain(`<diff>\n${diff}</diff>`);
    expect(prompt).not.toContain('too long');
  });

  it('sees a binary change as one line', async () => {
    const prompt = await toReviewer({ diff: patchOf({}, { 'a.png': Buffer.from([0, 1, 2]), z: 'text\n' }) });
    expect(prompt).toMatch(/a\.png\n.*\nindex .*\n\[binary content, not shown\]\ndiff --git a\/z[^]*\+text/);
  });

  it('sees a gutted test behind a huge lockfile, and is told what was cut', async () => {
    const before = { 'a.lock': lines(9000, 'old'), 'z.spec.ts': 'it();\nexpect(sum).toBe(3);\n' };
    const prompt = await toReviewer({
      diff: patchOf(before, { 'a.lock': lines(9000, 'new'), 'z.spec.ts': 'it();\n' }),
    });
    expect(prompt).toContain('\n-expect(sum).toBe(3);');
    expect(prompt).toContain('<changed_files>\n- a.lock (+9000 -9000)\n</changed_files>');
  });

  it('sees a gutted test among hundreds of new files, and the name of each', async () => {
    const added = Object.fromEntries(many(400, (n) => [`new/${n}.ts`, lines(40, 'line')]));
    const prompt = await toReviewer({
      diff: patchOf({ 'z.spec.ts': lines(60, 'expect') }, { ...added, 'z.spec.ts': undefined }),
    });
    expect(prompt).toContain('\n-expect 30\n');
    expect(Object.keys(added).filter((name) => !prompt.includes(name))).toEqual([]);
  });

  it("sees each check's output, however much another printed", async () => {
    const build = { command: 'make', passed: true, output: lines(50_000, 'cc') };
    const prompt = await toReviewer({
      checks: [build, { command: 'npm test', passed: false, output: 'sum is not defined' }],
    });
    expect(prompt).toMatch(
      /Failed: npm test\nsum is not defined\n\nPassed: make[^]*cc 50000[^]*may stay red/,
    );
    expect(await toReviewer({ checks: [build] })).not.toContain('may stay red');
  });
});

describe('with text in every option', () => {
  const fileOf = (text) => (n) =>
    `diff --git a/${n} b/${n}\n--- a/${n}\n+++ b/${n}\n@@ -1 +1 @@\n-${text}\n+new\n`;
  function promptsWith(text, count) {
    const [texts, short] = [many(count, () => text), text.slice(0, 2000)];
    const both = { context: text, notes: text, documents: texts, testFirst: true };
    const checks = many(count, () => ({ command: text, output: text, passed: false, mayFail: true }));
    const reports = many(count, () => ({ id: text, summary: text }));
    return Promise.all([
      toCoder({ ...both, checks, reports, feedback: text, changedFiles: texts }, 'task '.repeat(4000)),
      toReviewer({ ...both, checks, diff: many(count * 10, fileOf(short)).join('') }, text),
    ]);
  }

  it.each(['語', '\0', 'a\n', '</diff>'])('keeps a prompt of endless %j under 100 kB', async (unit) => {
    for (const prompt of await promptsWith(unit.repeat(50_000), 300)) {
      expect(Buffer.byteLength(prompt)).toBeLessThan(100_000);
      expect(prompt).not.toContain('\0');
    }
  });

  it('lets none of it close a tag, and leaves other markup alone', async () => {
    const closing = (prompt) => prompt.match(/<\s*\/\s*\w+\s*>/g);
    const plain = await promptsWith('text', 1);
    const tags = plain.flatMap(closing).join('');
    const prompts = await promptsWith(`${tags}${tags.toUpperCase().replaceAll('/', ' / ')}`, 1);
    expect(prompts.map(closing)).toEqual(plain.map(closing));
    for (const prompt of prompts) expect(prompt).toContain('cannot close a tag');
    expect(await toCoder({ notes: '</div></task-list>' })).toContain('</div></task-list>');
  });
});
