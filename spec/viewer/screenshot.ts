// Remakes docs/images/timeline.png. Scripts play the agents; the worktrees, patches and checks are real.
// Usage: npm run build && npx tsx spec/viewer/screenshot.ts [folder for the recording and the page]
import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { from } from 'rxjs';
import { copyOfSample } from '../../examples/copyOfSample';
import { type AgentRequest, codingWorkflow, type RunnerEvent } from '../../src';
import { solutionOf } from '../support/sampleScript';
import { launchChromium } from './chromium';

const root = join(__dirname, '..', '..');
const PACE = { T001: 2200, T002: 1700, T003: 1400, T004: 900, T005: 850 };
const REJECTION = 'An argument with no "=" gives a stack trace. Name the bad argument, and exit with 2.';

async function* agent({ agent, taskId = '', prompt, cwd }: AgentRequest): AsyncGenerator<RunnerEvent> {
  const pace = PACE[taskId];
  const files = solutionOf(taskId);
  const [source] = Object.keys(files);
  const isRetry = prompt.includes('<feedback>');
  let uses = 0;
  async function* use(name, input, output): AsyncGenerator<RunnerEvent> {
    const id = String(uses++);
    await sleep(pace);
    yield { kind: 'tool_call', id, name, input };
    await sleep(40);
    yield { kind: 'tool_result', id, output, isError: false };
  }
  const read = (path) => use('Read', { file_path: path }, readFileSync(join(cwd, path), 'utf8'));

  let output = JSON.stringify({
    passed: taskId !== 'T005',
    feedback: taskId === 'T005' ? REJECTION : 'It holds.',
  });
  if (agent === 'Coder') {
    await sleep(pace);
    yield {
      kind: 'text',
      text: isRetry ? "I'll start from what went wrong." : "I'll see how the project is laid out.",
    };
    yield* read(isRetry ? source : 'README.md');
    if (!isRetry) Object.assign(files, solutionOf(taskId, { firstTry: true }));
    for (const [path, content] of Object.entries(files)) {
      if (isRetry && path !== source) continue;
      mkdirSync(dirname(join(cwd, path)), { recursive: true });
      writeFileSync(join(cwd, path), content);
      yield* use('Write', { file_path: path, content }, `Wrote ${path}`);
    }
    output = isRetry ? `I reworked ${source}.` : `I wrote ${source} and its test.`;
  } else {
    for (const path of Object.keys(files)) yield* read(path);
  }
  await sleep(pace * 1.5);
  const [inputTokens, outputTokens] = [pace * 4 * uses, Math.round(pace * 0.31 * uses)];
  const costUsd = (inputTokens * 3 + outputTokens * 15) / 1e6;
  yield { kind: 'session_end', output, usage: { inputTokens, outputTokens, costUsd } };
}

async function main() {
  const cwd = copyOfSample();
  const folder = resolve(process.argv[2] ?? join(cwd, '.harness'));
  const [record, html] = [join(folder, 'run.jsonl'), join(folder, 'run.html')];
  const input = { tasksPath: 'tasks.md', parallel: 3, retries: 1, checks: ['npm test'] };
  await codingWorkflow
    .create(input, { cwd, record, runner: (request) => from(agent(request)) })
    .run()
    .catch((error) => console.log(error.message));
  execFileSync(process.execPath, [join(root, 'dist/cli/main.js'), 'view', record, '--out', html]);

  const browser = await launchChromium();
  const page = await browser.newPage({
    viewport: { width: 1440, height: 745 },
    deviceScaleFactor: 1.25,
    colorScheme: 'dark',
  });
  await page.goto(pathToFileURL(html).href);
  await page.getByRole('rowheader', { name: 'Task T003' }).click();
  await page.mouse.move(0, 0);
  await page.screenshot({ path: join(root, 'docs/images/timeline.png') });
  await browser.close();
  rmSync(cwd, { recursive: true });
}

void main();
