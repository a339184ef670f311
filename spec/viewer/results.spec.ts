import { join } from 'node:path';
import { NEVER, of } from 'rxjs';
import { codingWorkflow, requestWorkflow, type Runner } from '../../src';
import { read, ROOT } from '../support/exec';
import { folder, repository, write } from '../support/folders';
import { describeWith } from '../support/programs';
import { eventsOf } from '../support/unattended';
import { eventfulNight, LONG_PATH } from './eventfulNight';
import { PHONE, usePages } from './pages';
import { saved } from './viewing';

const textsOf = (part, css) => part.locator(css).allTextContents();

describeWith('chromium')('the timeline', () => {
  const open = usePages();

  describe('of an eventful night', () => {
    let url: string;
    beforeAll(async () => void (url = await saved(await eventfulNight())));
    const night = async (options?) => {
      const opened = await open(url, options);
      await opened.untilState('Failed');
      return { ...opened, part: (name) => opened.details.getByRole('region', { name, exact: true }) };
    };

    it('shows a retried task’s net change, with its rename, its line ends and the end of a long path', async () => {
      const { select, part } = await night();
      await select('T1');
      const net = part('Net change');

      expect(await textsOf(net, '.path')).toEqual(expect.not.arrayContaining(['scratch.txt', 'old.txt']));
      expect(await textsOf(net, 'del')).toEqual(['2', '3']);
      expect(await textsOf(net, 'ins')).toEqual(['two', 'three', 'sharp']);
      expect(await textsOf(net, '.note')).toEqual([
        'Line ends: LF → CRLF in 30 lines',
        'Renamed from old.txt',
      ]);
      const isCut = await net
        .getByTitle(LONG_PATH)
        .locator('span')
        .evaluateAll((parts) =>
          parts.map((one) => [one.textContent.slice(-9), one.scrollWidth > one.clientWidth]),
        );
      expect(isCut).toEqual([
        ['ng-folder', true],
        ['needle.ts', false],
      ]);
    });

    it('marks work that was thrown away', async () => {
      const { page, select, part, row } = await night();
      for (const [id, why, lost, kept] of [
        ['T3', 'Its merge was undone.', 'water', ['soap']],
        [
          'T4',
          'It was set aside when the task failed or was skipped. It is kept in .harness/runs/patches/T4-',
          'oops',
          [],
        ],
        ['T6', 'It conflicted with other changes in names.txt.', 'Bob', ['Bea']],
      ]) {
        await select(id);
        await page.keyboard.press('z');
        await part('Thrown away').getByRole('button').click();
        const firstCall = row(id).getByRole('gridcell', { name: 'Call Coder' }).first();

        expect(await part('Thrown away').innerText()).toContain(why);
        expect(await textsOf(part('Thrown away'), 'ins')).toEqual([lost]);
        expect(await textsOf(part('Net change'), 'ins')).toEqual(kept);
        expect(await firstCall.getAttribute('aria-label')).toContain('thrown away');
      }
      expect(
        await row('T6')
          .getByRole('gridcell', { name: /^Call Coder, complete, \d/ })
          .count(),
      ).toBe(1);
    });

    it('draws a review that rejected as one, and shows its verdict as text', async () => {
      const { page, select, details, part } = await night({ colorScheme: 'dark' });
      await select('T1');
      await page.keyboard.press('z');
      const review = page.getByRole('gridcell', { name: 'Call Reviewer, rejected' });
      await review.dispatchEvent('click');

      expect(await review.evaluate((bar) => getComputedStyle(bar).backgroundColor)).toBe(
        'rgb(255, 117, 128)',
      );
      expect(await part('Reviewer’s verdict').getByRole('listitem').allInnerTexts()).toEqual([
        'Remove scratch.txt.',
        'Say "three".',
      ]);
      expect(await details.innerText()).toContain('I read it all.');
      expect(await details.innerText()).not.toMatch(/"passed"|```/);

      await page.getByLabel('Filter by selector').fill('T1 agent:text');
      await page.locator('.marble').first().click();
      expect(await part('Reviewer’s verdict').innerText()).toContain('Two things:');
    });

    it('has a call’s diff in view before its tool calls, and keeps the focus on "Show more"', async () => {
      const { page, select, details } = await night();
      await select('T1');
      await page.keyboard.press('z');
      await page.getByRole('gridcell', { name: 'Call Coder' }).first().dispatchEvent('click');
      expect((await details.locator('ins').first().boundingBox())!.y).toBeLessThan(450);

      await details.getByRole('button', { name: /Show more \(\d+ left/ }).press('Enter');
      await details.getByRole('button', { name: 'src/59.ts' }).first().waitFor();
      expect(await page.locator(':focus').textContent()).toMatch(/src\/5\d\.ts/);
    });

    it('raises a tapped failure into a phone’s screen, with the end of its check’s output', async () => {
      const { page, details } = await night({ ...PHONE, colorScheme: 'dark' });
      const failure = page.getByRole('navigation', { name: 'Failures' }).getByRole('button').first();
      expect(await failure.textContent()).toMatch(/^T4Error: the cause/);
      await failure.tap();
      const { y } = (await details.getByRole('heading', { name: 'T4' }).boundingBox())!;
      expect([y > 0, y < PHONE.viewport.height / 2]).toEqual([true, true]);
      expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(PHONE.viewport.width);

      const output = details.locator('.as-code pre');
      expect(await output.textContent()).toMatch(/^188\n[^]*\n200\nError: the cause\n/);
      await details.getByRole('button', { name: 'earlier lines' }).press('Enter');
      await details.getByRole('button', { name: 'earlier lines' }).waitFor({ state: 'detached' });
      expect(await page.locator(':focus').textContent()).toMatch(/^1\n2\n/);

      await details.getByRole('button', { name: 'Close the details' }).tap();
      await failure.tap();
      await page.touchscreen.tap(100, 20);
      await details.getByRole('button', { name: 'Close the details' }).waitFor({ state: 'hidden' });
    });
  });

  describe('of a request', () => {
    const PLAN = `# The plan

1. Greet in **two** steps, as in \`greet()\`.
2. See [this](javascript:alert(1)), ![that](http://127.0.0.1:1/a.png) and <img src=x onerror=alert(1)>.

| file | job |
| ---- | --- |
| a.js | greets |

<script>document.title = 1</script>`;
    const VERIFIED = JSON.stringify({
      passed: true,
      feedback: '## Findings\n\n- It greets "Ann".\n- It is polite.',
    });
    const runner: Runner = ({ agent, prompt }) => {
      const name = /^Write \S+\/(\w+)\.md/.exec(prompt)?.[1];
      const usual = agent === 'Reviewer' ? VERIFIED : `# All about ${name}`;
      return of({ kind: 'session_end', output: { plan: PLAN, tasks: '- [ ] T1 Greet' }[name!] ?? usual });
    };

    it('waits for approval, and then shows each document by its name, and the plan as approved', async () => {
      const [cwd, dir] = [repository(), folder()];
      const record = join(dir, 'run.jsonl');
      const ask = (approve) =>
        requestWorkflow
          .create({ request: 'Add a greeting', approve }, { cwd, runner, record, resume: record })
          .run();
      await expect(ask(false)).rejects.toThrow('not approved');
      const waiting = await open(await saved(dir));
      await waiting.untilState('Waiting for you');
      const plan = waiting.details.locator('.document');

      expect(await waiting.page.getByRole('region', { name: 'Waiting for you' }).innerText()).toContain(
        'harness resume --yes',
      );
      expect(await waiting.page.getByRole('navigation', { name: 'Failures' }).count()).toBe(0);
      expect(await textsOf(plan, 'h4, strong, code, td')).toEqual([
        'The plan',
        'two',
        'greet()',
        'a.js',
        'greets',
      ]);
      expect(await plan.innerText()).toMatch(/\[this\]\(javascript[^]*<img src=x[^]*<script>/);
      expect(await plan.locator('a, img, script').count()).toBe(0);

      write(cwd, { '.harness/001-add-a-greeting/plan.md': 'Greet in *one* step.\n' });
      await ask(true);
      const { details, untilState } = await open(await saved(dir));
      await untilState('Complete');
      const documents = details.getByRole('region', { name: 'Documents' });

      expect(await textsOf(documents, '.summary b')).toEqual(
        ['requirements', 'codebase', 'research', 'plan', 'tasks', 'verification'].map((name) => `${name}.md`),
      );
      expect(await documents.getByRole('listitem').allInnerTexts()).toEqual([
        'It greets "Ann".',
        'It is polite.',
      ]);
      await documents.getByRole('button', { name: 'plan.md as approved, with your edits' }).click();
      expect(await documents.locator('.document').first().innerText()).toBe('Greet in one step.');
    });
  });

  describe('of a run that was cut short', () => {
    const TASKS = '- [ ] T1 [P] One\n- [ ] T2 [P] Two\n- [ ] T3 [P] Three\n';
    const usage = { inputTokens: 1, outputTokens: 1, costUsd: 1 };

    it.each([
      ['Interrupted', () => NEVER, undefined],
      ['Stopped', () => of({ kind: 'session_end', output: 'Done.', usage }), { calls: 3 }],
    ])('is %s, and counts its tasks as stopped', async (state, runner: Runner, budget) => {
      const [cwd, dir] = [repository({ 'tasks.md': TASKS }), folder()];
      let calls = 0;
      const harness = codingWorkflow
        .create(
          { tasksPath: 'tasks.md', parallel: 3 },
          { cwd, runner, budget, record: join(dir, 'run.jsonl') },
        )
        .on('agent:session_start', () => ++calls === 3 && !budget && harness.abort());
      await expect(harness.run()).rejects.toThrow();
      const { page, untilState } = await open(await saved(dir));
      await untilState(state);

      expect(await page.locator('.progress').innerText()).toMatch(/^0 of 3 tasks done\s+3 stopped$/);
      expect(await page.getByRole('rowheader', { name: /^Task T\d, stopped/ }).count()).toBe(3);
      expect(await page.locator('.failed').count()).toBe(0);
    });
  });

  describe('of a resumed run', () => {
    it('has the times that the work took, and not those of repeating it', async () => {
      const [cwd, dir] = [repository({ 'tasks.md': '- [ ] T1 One\n- [ ] T2 Two\n' }), folder()];
      const record = join(dir, 'run.jsonl');
      const done = () => of({ kind: 'session_end', output: 'Done.' } as const);
      const create = (runner) =>
        codingWorkflow.create(
          { tasksPath: 'tasks.md', review: false },
          { cwd, runner, record, resume: record },
        );
      const first = create(({ taskId }) => (taskId === 'T1' ? done() : (first.abort(), NEVER)));
      await expect(first.run()).rejects.toThrow();
      // The recording's clock is set so that T1's call takes 14 s, and all else no time.
      const [header, ...events] = eventsOf(read(dir, 'run.jsonl'));
      const end = events.findIndex(({ topic }) => topic === 'agent:session_end');
      const timed = events.map((event, at) => ({
        ...event,
        timestamp: new Date(at < end ? 1e12 : 1e12 + 14_000),
      }));
      write(dir, { 'run.jsonl': [header, ...timed].map((line) => `${JSON.stringify(line)}\n`).join('') });
      await create(done).run();
      const { page, row, untilState } = await open(await saved(dir));
      await untilState('Complete');

      expect(await row('T1').locator('time').textContent()).toBe('14s');
      expect(await row('T1').locator('.bar').getAttribute('aria-label')).toBe(
        'Call Coder, complete, reused, 14s',
      );
      expect(await page.getByRole('banner').innerText()).toMatch(/resumed[^]*Elapsed\s+(1[4-9]|[2-5]\d)s/);
    });
  });

  describe('of a recording of the first release', () => {
    const frozen = (name) => saved(join(ROOT, 'spec/release/fixtures/v1', name), ['recording.jsonl']);

    it('has its documents, its verdicts and its thrown-away work', async () => {
      const asked = await open(await frozen('ask-recording'));
      await asked.untilState('Complete');
      expect(await asked.details.locator('.verdict').innerText()).toMatch(/Passed\s+A script passes it\.$/);

      const { page, untilState } = await open(await frozen('run-recording'));
      await untilState('Complete');
      await page.getByRole('gridcell', { name: 'Call Reviewer, rejected' }).waitFor();
      await page
        .getByRole('gridcell', { name: /Call Coder.*thrown away/ })
        .first()
        .waitFor();
    });
  });
});
