import { join } from 'node:path';
import { of } from 'rxjs';
import { Agent, check, CodingAgent, defineHarness, type Runner } from '../../src';
import { HEADER } from '../../src/recording/format';
import { folder } from '../support/folders';
import { describeWith } from '../support/programs';
import { usePages } from './pages';
import { largeRun, recorder } from './recordings';
import { saved } from './viewing';

const PATCH = 'diff --git a/a.js b/a.js\n--- a/a.js\n+++ b/a.js\n@@ -1 +1 @@\n-old line\n+new line\n';
const usage = { inputTokens: 1000, outputTokens: 200, costUsd: 0.25 };

const coder: Runner = () =>
  of(
    { kind: 'tool_call', id: '1', name: 'Read', input: { file_path: 'a.js' } },
    { kind: 'tool_result', id: '1', output: 'the contents', isError: false },
    { kind: 'changes', patch: PATCH },
    { kind: 'session_end', output: 'Changed it.', usage },
  ) as ReturnType<Runner>;
const narrator: Runner = () => of({ kind: 'session_end', output: 'I am hard at work.' });

const Sample = defineHarness({
  name: 'sample',
  agents: { coder: CodingAgent },
  run: ({ agents, phase, task, emit }) =>
    phase('Build', async () => {
      await task('T1', async () => {
        await agents.coder.execute('Mend the parser');
        await check('sleep 0.2');
        emit('harness:status', { message: 'Once more.', attempt: 2 });
        await check('sleep 0.1');
        emit('deployed', { url: 'staging' });
      });
      await task('T2', async () => {
        await check(String.raw`sleep 0.2; printf '\033[31m%s\033[0m' "$((6 * 7)) tests broke"; exit 1`);
        throw new Error('T2 is beyond help.');
      });
    }),
});

describeWith('chromium')('a saved timeline', () => {
  const open = usePages();
  let url: string;
  beforeAll(async () => {
    const cwd = folder();
    const run = Sample.create(undefined, {
      cwd,
      runner: coder,
      narrator,
      record: join(cwd, 'run.jsonl'),
    }).run();
    await expect(run).rejects.toThrow('beyond help');
    url = await saved(cwd);
  });
  const sample = async (options?) => {
    const opened = await open(url, options);
    await opened.untilState('Failed');
    return opened;
  };

  it('shows the run, its lanes and their bars, and loads nothing else', async () => {
    const { page, requests, lanes, row } = await sample({ offline: true });
    const labels = await row('T1')
      .locator('.bar, .attempt')
      .evaluateAll((all) => all.map((one) => one.ariaLabel));

    expect(await page.getByRole('banner').innerText()).toMatch(
      /sample[^]*1 of 2 tasks done[^]*1,200[^]*\$0\.25/,
    );
    expect(await lanes()).toEqual(['sample', 'Build', 'T1', 'T2']);
    expect(labels.map((label) => label!.replace(/, [^,]*$/, ''))).toEqual([
      'Attempt 1, failed',
      'Attempt 2, complete',
      'Call Coder, complete',
      'Check sleep 0.2, complete',
      'Check sleep 0.1, complete',
    ]);
    expect(requests).toEqual([url]);
  });

  it('shows a call’s prompt, narratives, tool calls, coloured diff and cost', async () => {
    const { page, details } = await sample();
    await page.getByRole('gridcell', { name: 'Call Coder' }).click();
    await details.getByRole('button', { name: 'Read a.js' }).click();
    const text = await details.innerText();
    const colourOf = (css) => details.locator(css).evaluate((line) => getComputedStyle(line).backgroundColor);

    for (const part of ['Mend the parser', 'I am hard at work.', 'the contents', 'Changed it.', '$0.25'])
      expect(text).toContain(part);
    expect(await details.locator('del, ins').allTextContents()).toEqual(['old line', 'new line']);
    expect(await colourOf('.added')).not.toBe(await colourOf('.removed'));
  });

  it('has a failure and its check’s output one click away, even when filtered out', async () => {
    const { page, details, lanes } = await sample();
    await page.getByLabel('Filter by selector').fill('deployed');
    await page.getByRole('navigation', { name: 'Failures' }).getByRole('button', { name: 'T2' }).click();

    expect(await details.innerText()).toMatch(/T2 is beyond help\.[^]*\n42 tests broke(\n|$)/);
    expect(await lanes()).toContain('T2');
  });

  it('filters by selector', async () => {
    const { page, lanes, details, untilText } = await sample();
    const box = page.getByLabel('Filter by selector');
    await box.fill('deployed');
    expect(await lanes()).toEqual(['T1']);
    await page.locator('.marble').click();
    expect(await details.innerText()).toContain('"url": "staging"');

    await box.fill('task:failed');
    expect(await lanes()).toEqual(['T2']);
    await box.fill('no-such-event');
    await untilText('No event matches');
  });

  it('works by keyboard alone, and tells a screen reader where it is', async () => {
    const { page, details } = await sample();
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
      return page.evaluate(() => {
        const id = document.activeElement!.getAttribute('aria-activedescendant');
        return (id ? document.getElementById(id)! : document.activeElement!).ariaLabel;
      });
    };

    expect(await press('/', 'Enter')).toMatch(/^Run sample, failed/);
    expect(await press('ArrowDown', 'ArrowDown')).toMatch(/^Task T1, complete/);
    expect(await press('ArrowRight', 'ArrowRight')).toMatch(/^Call Coder/);
    expect(await press('ArrowRight')).toBe('agent:tool_call: Read a.js');
    expect(await details.innerText()).toContain('the contents');
    expect(await press('Enter')).toBe('Details');
    expect(await press('Tab', 'Enter')).toBe('Details');
    expect(await press('Escape')).toMatch(/^Run sample/);
    expect(await press('f')).toMatch(/^Task T2, failed/);
    expect(await press('f')).toMatch(/^Attempt 1, failed/);
    expect(await press('Home')).toMatch(/^Run sample/);
  });

  it.each([
    [['ArrowDown'], 'Timeline'],
    [['f', 'Enter'], 'Details'],
  ])('takes the keys %j as soon as it has opened', async (keys, focused) => {
    const { page } = await sample();
    await page.getByRole('row').first().waitFor();
    for (const key of keys) await page.keyboard.press(key);
    expect(await page.evaluate(() => document.activeElement!.ariaLabel)).toBe(focused);
  });

  it('zooms by button, key and wheel, and pans by dragging', async () => {
    const { page } = await sample();
    const bar = page.getByRole('gridcell', { name: 'Check sleep 0.1' });
    const box = async () => (await bar.boundingBox())!;
    await bar.click();
    const fitted = await box();

    await page.getByRole('button', { name: 'Zoom in' }).click();
    const zoomed = await box();
    expect(zoomed.width / fitted.width).toBeCloseTo(2, 0);

    await page.mouse.move(600, 500);
    await page.mouse.down();
    await page.mouse.move(590, 500);
    await page.mouse.up();
    expect((await box()).x).toBeCloseTo(zoomed.x - 10, 0);

    await page.keyboard.press('0');
    expect(await box()).toEqual(fitted);

    await bar.hover();
    await page.keyboard.down('Control');
    await page.mouse.wheel(0, -100);
    await page.getByRole('button', { name: 'Fit', disabled: false }).waitFor();
    expect((await box()).width).toBeGreaterThan(fitted.width);
  });

  it('follows the system’s theme, until it is switched, and keeps that choice on a reload', async () => {
    const colourOf = ({ page }) =>
      page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor);
    const [light, dark] = [await sample({ colorScheme: 'light' }), await sample({ colorScheme: 'dark' })];
    expect(await colourOf(light)).toBe('rgb(255, 255, 255)');
    expect(await colourOf(dark)).toBe('rgb(15, 18, 24)');

    await dark.page.getByRole('button', { name: 'Switch theme' }).click();
    expect(await colourOf(dark)).toBe('rgb(255, 255, 255)');
    await dark.page.reload();
    expect(await colourOf(dark)).toBe('rgb(255, 255, 255)');
  });

  it('keeps text as text', async () => {
    const text = '</script><!--<script><img src=x onerror="document.title=1"> $& \u2028 &amp;';
    class Speaker extends Agent {
      speak = () => this.ask(text);
    }
    const cwd = folder();
    await defineHarness({
      name: text,
      agents: { speaker: Speaker },
      run: ({ agents, task }) => task(text, () => agents.speaker.speak(), { description: text }),
    })
      .create(undefined, {
        cwd,
        record: join(cwd, 'run.jsonl'),
        runner: () => of({ kind: 'session_end', output: text }),
      })
      .run();
    const { page, details, untilState } = await open(await saved(cwd));
    await untilState('Complete');
    await page.getByRole('gridcell', { name: 'Call Speaker' }).click();

    expect(await page.locator('h1').textContent()).toBe(text);
    expect(await details.locator('pre').allTextContents()).toEqual([text, text]);
    expect(await page.locator('img').count()).toBe(0);
  });

  it('shows waits and reused calls, and a run that broke off as dead', async () => {
    const line = recorder();
    const call = { spanId: '1', parentSpanId: '0' };
    const start = { kind: 'session_start', agent: 'Coder', callId: 'c', prompt: '', cwd: '.', reused: true };
    const text = [
      line('harness:start', { name: 'cut' }),
      line('agent:session_start', start, call),
      line('harness:status', { message: 'Waits.', until: '2026-01-05T09:00:32Z' }, call),
      line('harness:memo', { callId: 'm', value: 1 }, {}, 60_000),
      '{"type":"agent","top',
    ];
    const { page, untilState } = await open(await saved(folder({ 'run.jsonl': HEADER + text.join('') })));
    await untilState('Died');

    expect(await page.getByRole('gridcell').evaluateAll((all) => all.map((one) => one.ariaLabel))).toEqual([
      'Wait, 30s',
      'Call Coder, unfinished, reused',
      'harness:status: Waits.',
    ]);
  });

  it.each([
    [10_000, 3],
    [1, 49_998],
  ])('draws only a screenful of 100,000 events in %i tasks', async (tasks, toolsPerTask) => {
    const dir = folder({ 'run.jsonl': largeRun({ tasks, toolsPerTask }) });
    const { page, untilState, untilText, row, details } = await open(await saved(dir));
    await untilState('Complete');
    await untilText('100,002 events');
    await page.getByRole('grid').press('End');
    await row(`T${tasks}`).waitFor();
    await page.keyboard.press('ArrowRight');

    expect(await details.innerText()).toContain(`Do T${tasks}.`);
    expect(await page.getByRole('grid').getAttribute('aria-rowcount')).toBe(String(tasks + 1));
    expect(await page.locator('*').count()).toBeLessThan(2000);
  });
});
