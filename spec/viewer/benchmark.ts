// How long the page takes to answer, from an input to the next painted frame, in a large run and a small one.
// Usage: npm run build && npx tsx spec/viewer/benchmark.ts
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { launchChromium } from './chromium';
import { largeRun } from './recordings';

const RUNS = {
  '1,000 events, 100 tasks': { tasks: 100, toolsPerTask: 3 },
  '100,000 events, 10,000 tasks': { tasks: 10_000, toolsPerTask: 3 },
  '100,000 events, 20 tasks': { tasks: 20, toolsPerTask: 2498 },
  '100,000 events, 1 task': { tasks: 1, toolsPerTask: 49_998 },
};
const ROUNDS = 15;

// These run in the page. They are text, since tsx adds calls of its own to a function.
const key = (name) => `lanes.dispatchEvent(new KeyboardEvent('keydown', { key: ${name}, bubbles: true }))`;
const ACTIONS = {
  scroll: 'lanes.scrollTop = (lanes.scrollHeight * (round + 1)) / 20',
  zoom: key("round % 4 < 2 ? '+' : '-'"),
  select: `[...document.querySelectorAll(round % 2 ? '.label' : '.bar')].at(-1).click()`,
  filter: `selector.value = round % 2 ? 'task' : 'agent:*'; selector.dispatchEvent(new Event('input'))`,
};
const timed = (action, round) => `(async (round) => {
  const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  await painted();
  const start = performance.now();
  ${action};
  await painted();
  return performance.now() - start;
})(${round})`;

async function main() {
  const folder = mkdtempSync(join(tmpdir(), 'harness-bench-'));
  const [recording, html] = [join(folder, 'run.jsonl'), join(folder, 'run.html')];
  const browser = await launchChromium();
  const table = {};
  for (const [name, size] of Object.entries(RUNS)) {
    writeFileSync(recording, largeRun(size));
    const cli = join(__dirname, '..', '..', 'dist/cli/main.js');
    execFileSync(process.execPath, [cli, 'view', recording, '--out', html], { stdio: 'ignore' });
    const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
    await page.goto(pathToFileURL(html).href);
    await page.waitForSelector('header .badge.complete');
    table[name] = { load: Math.round(await page.evaluate<number>('performance.now()')) };
    for (const [action, script] of Object.entries(ACTIONS)) {
      const times: number[] = [];
      for (let round = 0; round < ROUNDS; round++) times.push(await page.evaluate(timed(script, round)));
      table[name][action] = Math.round(times.sort((a, b) => a - b)[ROUNDS >> 1]);
      await page.evaluate(key("'0'"));
    }
    await page.close();
  }
  console.log(`Milliseconds; each action is the median of ${ROUNDS}.`);
  console.table(table);
  await browser.close();
  rmSync(folder, { recursive: true });
}

void main();
