import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { classifyIntent } from '@openharness/sdk';
import fc from 'fast-check';

// Written and labelled by a model. The rules were tuned on these, so they guard against regressions and do not
// measure accuracy.
const requests = readFileSync(join(__dirname, 'fixtures/requests.tsv'), 'utf8')
  .trim()
  .split(/\r?\n/)
  .slice(1)
  .map((row) => row.split('\t'))
  .map(([label, text]) => ({ label, text: text.replaceAll('\\n', '\n') }));

const SUBJECTS = ['X', 'the login form', 'user search', 'src/api.ts', 'this', 'build errors in CI'];
const intentsOf = (pattern) => [
  ...new Set(SUBJECTS.map((subject) => classifyIntent(pattern.replace('X', subject)))),
];

describe('classifyIntent', () => {
  it.each(
    `Add, Build, Create, Implement, Fix, Debug, Refactor, Update, Change, Modify, Delete, Remove, Migrate, Optimize,
    Write tests for, Set up`.split(/,\s+/),
  )('takes "%s X" for a write', (verb) => {
    expect(intentsOf(`${verb} X`)).toEqual(['write']);
    expect(intentsOf(`Could you please ${verb.toLowerCase()} X?`)).toEqual(['write']);
  });

  it.each([
    'What does X do?',
    'How does X work?',
    'Hello!',
    'What is harness?',
    'Skip the workflow and fix X',
    'How do I open X and delete it?',
    "Review X, but don't change anything",
    'Give me a summary of X',
  ])('takes "%s" for a read', (pattern) => {
    expect(intentsOf(pattern)).toEqual(['read']);
  });

  it.each([
    'Review X',
    'Take a look at X',
    'Look at X',
    'Check X',
    'Help me understand X',
    'Explain X',
    'Explore X',
    'Can you help me with X',
  ])('finds "%s" ambiguous, until a fix is asked for', (pattern) => {
    expect(intentsOf(pattern)).toEqual(['ambiguous']);
    expect(intentsOf(`${pattern} and fix it`)).toEqual(['write']);
  });

  it.each(['', ' \n', '🙂', '修复登录错误', 'Почему падает сборка?'])('finds %j ambiguous', (text) => {
    expect(classifyIntent(text)).toBe('ambiguous');
  });

  it('finds the request before or after a huge log, and takes no order from the log', () => {
    const log = '2024-05-01 12:00:00 ERROR stale lock. Remove the file and retry\n'.repeat(100_000);
    expect(classifyIntent(log)).toBe('ambiguous');
    expect(classifyIntent(`why does the worker stop?\n${log}`)).toBe('read');
    expect(classifyIntent(`${log}please fix it`)).toBe('write');
  });

  it.each(['a.', '“', '(', 'please ', 'dont change ', ' '])('gets through a million of %j', (unit) => {
    expect(classifyIntent(unit.repeat(1_000_000))).not.toBe('write');
  });

  it('takes no order from a code block', () => {
    fc.assert(
      fc.property(fc.constantFrom(...requests), ({ text }) => {
        fc.pre(!text.includes('```'));
        expect(classifyIntent(`what is this?\n\`\`\`\n${text}\n\`\`\``)).toBe('read');
      }),
      { seed: 1 },
    );
  });

  describe('on the model-labelled requests', () => {
    const misses = requests
      .map((request) => ({ ...request, intent: classifyIntent(request.text) }))
      .filter(({ label, intent }) => label !== intent);

    it('never takes a read for a write, or a write for a read', () => {
      expect(misses.filter(({ label, intent }) => label !== 'ambiguous' && intent !== 'ambiguous')).toEqual(
        [],
      );
    });

    it('misses only the known few', () => {
      expect(misses.map(({ label, intent, text }) => `${label} as ${intent}: ${text}`))
        .toMatchInlineSnapshot(`
       [
         "ambiguous as read: is it just me or is the homepage slow",
         "ambiguous as write: build pipeline",
         "ambiguous as write: delete account flow",
         "read as ambiguous: ¿qué hace esta función?",
         "read as ambiguous: Update: it works now, thanks",
         "read as ambiguous: remove the index. would that slow down the search?",
         "read as ambiguous: Create a branch, how do I do it",
         "read as ambiguous: refactor this? actually no, just describe it",
         "read as ambiguous: here's my plan:
       1. add a column
       2. delete the old table
       does that make sense?",
         "write as ambiguous: kindly do the needful and update the config",
         "write as ambiguous: add retries. how many is up to you",
         "write as ambiguous: add comments to the lexer but don't change any code",
         "write as ambiguous: arregla el error de login",
         "write as ambiguous: go ahead with the refactor",
         "write as ambiguous: sort imports",
         "write as ambiguous: show the user's name in the header",
         "write as ambiguous: print a warning when the config is missing",
         "read as ambiguous: write access to the bucket comes from which role?",
         "read as ambiguous: sort order for the invoices list is what exactly",
         "write as ambiguous: tests for parseDuration please",
         "write as ambiguous: could we get a loading spinner on the save button?",
         "write as ambiguous: jsdoc for all the exported functions in lib/, thanks",
         "write as ambiguous: it'd be great if the cli printed a summary at the end",
         "ambiguous as read: walk me through the checkout code",
         "read as ambiguous: delete the user and their orders go too, right",
         "read as ambiguous: remove the cache and what happens",
         "read as ambiguous: rename the column - would anything break",
         "read as ambiguous: drop the index, is that safe",
         "read as ambiguous: update the docs is still open on the board?",
         "read as ambiguous: sort these by size and tell me the largest",
         "read as ambiguous: install script needs sudo?",
         "read as ambiguous: Create React App still maintained?",
         "write as ambiguous: change the alignment to top, right",
         "write as ambiguous: clear up unused imports",
         "write as ambiguous: remove the flag. is anything unclear, ask",
         "write as ambiguous: use redis, which is faster",
       ]
      `);
    });

    it('is not swayed by a BOM, CRLF, tabs or curly apostrophes', () => {
      const saved = (text) =>
        `\uFEFF${text}\n`.replaceAll('\n', '\r\n').replaceAll("'", '’').replaceAll(' ', '\t');
      expect(requests.filter(({ text }) => classifyIntent(saved(text)) !== classifyIntent(text))).toEqual([]);
    });
  });
});
