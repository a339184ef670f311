import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { withCommit } from '@openharness/sdk';
import fc from 'fast-check';
import MarkdownIt from 'markdown-it';
import { Journal } from '../../src/recording/Journal';
import { formatReport, readOutcome } from '../../src/report';
import { code, fenced, inline } from '../../src/report/markdown';
import { thawJournal } from '../release/thawJournal';
import { folder, git, repository, write } from '../support/folders';
import { fail, journalOf, newJournal } from './journals';

const markdown = new MarkdownIt({ html: true, linkify: true });

it('keeps any text as text, with nothing outside code that GitHub would act on', () => {
  const piece = fc.constantFrom(
    ...'` `` ``` ~~~ * _ [a](b) <b> <!-- &amp; @me #1 | $ \\ ! :+1: http://a.b www.a.com GH-1 a 1. -'.split(
      ' ',
    ),
    ...[' ', '\n', '\r', '\x1b[31m', '\u2028'],
  );
  fc.assert(
    fc.property(fc.array(piece), (pieces) => {
      const text = pieces.join('');
      const source = `- ${code(text)} ${inline(text)}\n\n${fenced(text, 20)}\n\nend`;
      const tokens = markdown.parse(source, {});
      const blocks = tokens
        .map(({ type }) => type)
        .filter((type) => !/^(paragraph|list_item|bullet_list)/.test(type));
      const outsideCode = tokens
        .flatMap(({ children }) => children ?? [])
        .filter(({ type }) => type !== 'code_inline');
      expect(blocks).toEqual(['inline', 'fence', 'inline']);
      for (const { type, content } of outsideCode)
        expect(`${type} ${content}`).toMatch(/^text (?!.*(GH-1|:\+1:))[^@#$`]*$/);
      expect(source).not.toContain('\x1b');
    }),
    { numRuns: 500 },
  );
});

it('fits a pull request, keeps the end of each failure that it shows, and says how many it leaves out', async () => {
  const journal = await journalOf(folder(), async ({ task }) => {
    for (let at = 0; at < 40; at++)
      await task(`F${at}`, () => fail(`${'noise\n'.repeat(2000)}the cause`)).catch(() => {});
    for (let at = 0; at < 800; at++) await task(`P${at}`, async () => 1, { description: 'word '.repeat(30) });
    await task('S', async () => ({ passed: false, feedback: 'Too slow.' }));
  });
  const report = await formatReport(journal);
  const fences = markdown.parse(report, {}).filter(({ type }) => type === 'fence');
  expect(report.length).toBeLessThanOrEqual(65_536);
  expect(report.length).toBeGreaterThan(55_000);
  expect(report).toContain('800/841 passed, 41 failed');
  expect(fences.filter(({ content }) => !content.endsWith('the cause\n'))).toEqual([]);
  expect(report).toContain(`… and ${41 - fences.length} more.\n\n## Passed`);
});

it('reports a workflow that has no tasks: its branch, its cost, its error and its commits', async () => {
  const cwd = repository();
  git(cwd, 'switch', '-qc', 'night');
  const journal = await journalOf(
    cwd,
    async ({ agents }) => {
      await agents.coder.ask('x');
      for (const name of ['one', 'two']) await withCommit(`Add ${name}`, () => write(cwd, { [name]: name }));
      await fail('It broke.');
    },
    { invocation: { flags: { branch: 'night' } } },
  );
  const [one, two] = git(cwd, 'log', '--reverse', '--format=- %h %s', '--abbrev=12', 'main..').split('\n');
  git(cwd, 'reset', '-q', '--hard', 'HEAD^');
  git(cwd, 'switch', '-q', 'main');

  const lines = (await formatReport(journal)).split('\n');
  expect(lines).toEqual(
    expect.arrayContaining([
      '**The run failed.**',
      '- Branch: `night`',
      '- Cost: $0.25 (12 tokens in 1 call)',
      'It broke.',
      one,
      `${two} (no longer on the branch)`,
    ]),
  );

  git(cwd, 'reflog', 'expire', '--expire=now', '--all');
  git(cwd, 'gc', '-q', '--prune=now');
  expect(await formatReport(journal)).toContain(`${one}\n${two.slice(0, 14)} (no longer in the repository)`);
});

it('takes a run that recorded nothing as failed, and one that was killed as interrupted', async () => {
  const blank = newJournal(folder());
  expect([readOutcome(blank), await formatReport(blank)]).toEqual([
    'failed',
    expect.stringContaining('recorded nothing'),
  ]);

  const killed = await journalOf(folder(), ({ task }) => task('A', async () => 1));
  writeFileSync(killed.recording, readFileSync(killed.recording, 'utf8').replace(/"task:complete"[^]*/, ''));
  expect([readOutcome(killed), await formatReport(killed)]).toEqual([
    'interrupted',
    expect.stringContaining('## Stopped\n\n- `A`'),
  ]);
});

it('reports a journal of the first release', async () => {
  const cwd = folder();
  thawJournal(join(__dirname, '../release/fixtures/v1/run-journal'), cwd);
  expect(await formatReport(Journal.find(cwd))).toMatch(/was interrupted[^]*## Passed\n\n- `T\w+` \w/);
});

it('finds the commit of a task of which only the parent is recorded, as in the first release', async () => {
  const cwd = repository();
  const journal = await journalOf(cwd, ({ task }) =>
    task('T1', () => withCommit('T1 One', () => write(cwd, { a: 'a' }))),
  );
  writeFileSync(journal.recording, readFileSync(journal.recording, 'utf8').replace(/^.*head moved.*\n/m, ''));
  const line = git(cwd, 'log', '-1', '--format=- %h %s', '--abbrev=12');
  git(cwd, 'commit', '-q', '--allow-empty', '-m', 'T1 by the user');
  expect((await formatReport(journal)).split('## Commits\n\n')[1]).toBe(line);
});
