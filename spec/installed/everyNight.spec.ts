// What a user does each night, from the installed package and through Claude Code.
import { join } from 'node:path';
import { exec, read, start, until } from '../support/exec';
import { folder, git, repository } from '../support/folders';
import { installed } from '../support/installed';
import { claudeEnv, describeWith } from '../support/programs';
import { startStandInModel } from '../support/standInModel';
import { launchChromium } from '../viewer/chromium';

const TASKS = ['T1', 'T2', 'T3', 'T4', 'T5'].map((id) => `- [ ] ${id} Write a file\n`).join('');
const FLOW = `
import { Agent, askUser, defineHarness } from '@openharness/sdk';
export default defineHarness({
  agents: { writer: Agent },
  async run({ agents }, { version }: { version: string }) {
    const notes: string = await agents.writer.ask('Notes of ' + version);
    return notes + ' for ' + (await askUser('audience', { text: 'For whom?', details: notes }));
  },
});`;

describeWith('claude')('the installed command', () => {
  let harness;
  beforeAll(async () => void (harness = join(await installed(), 'node_modules/.bin/harness')));

  describeWith('chromium')('after init', () => {
    it('does a night on a branch, steered from a terminal and the page, and reports what git has', async () => {
      let release;
      const released = new Promise((resolve) => (release = resolve));
      const model = await startStandInModel(async ({ system, prompt, turn }) => {
        await released;
        if (system.includes('You are the Reviewer')) return { text: '{"passed":true,"feedback":"Fine."}' };
        const [id] = /T\d(?= Write|: Write)/.exec(prompt);
        const content = `${/Sign it \w+/.exec(prompt) ?? 'plain'}\n`;
        return turn === 0
          ? { tools: [{ name: 'Write', input: { file_path: `${id}.txt`, content } }] }
          : { text: 'Done.' };
      });
      const cwd = repository({ 'tasks.md': TASKS, Makefile: 'test:\n\t@true\n' });
      const env = claudeEnv(model.url, folder());
      const type = async (...args) => {
        const { status, stdout, stderr } = await exec(harness, args, { cwd, env });
        expect(status === 0 || stderr).toBe(true);
        return stdout;
      };

      await type('init', '--branch', 'night', '--narrator', 'off', '--check', 'test -f tasks.md');
      const night = start(harness, ['run', 'tasks.md'], { cwd, env });
      await until(() => model.requests.length > 0 || night.child.exitCode !== null);
      const [viewer, browser] = [start(harness, ['view'], { cwd, env }), await launchChromium()];
      try {
        await type('skip', 'T2');
        await type('steer', 'T3', 'Sign it terminal');
        await until(() => viewer.output.stdout.includes('\n'));
        const page = await browser.newPage();
        await page.goto(viewer.output.stdout.trim());
        await page.getByRole('rowheader', { name: /^Task T4,/ }).click();
        await page.getByRole('button', { name: 'Skip', exact: true }).click();
        await page.getByRole('button', { name: 'Yes, skip T4' }).click();
        await page.getByRole('rowheader', { name: /^Task T5,/ }).click();
        await page.getByLabel('Advice for T5').fill('Sign it page');
        await page.getByLabel('Advice for T5').press('Enter');
        await until(() => ['skip T4', 'steer T5'].every((line) => night.output.stdout.includes(line)));
        release();
        expect((await night.ended).status).toBe(0);
      } finally {
        for (const { child } of [night, viewer]) child.kill('SIGINT');
        await Promise.all([browser.close(), model.close()]);
      }

      expect(['T1', 'T3', 'T5'].map((id) => git(cwd, 'show', `night:${id}.txt`))).toEqual([
        'plain\n',
        'Sign it terminal\n',
        'Sign it page\n',
      ]);
      expect([git(cwd, 'show', 'main:tasks.md'), read(cwd, 'tasks.md')]).toEqual([
        TASKS,
        TASKS.replace(/\[ \] (T[135])/g, '[x] $1'),
      ]);
      const report = await type('report');
      expect(report).toContain('3/5 passed, 0 failed, 2 skipped');
      const commits = git(cwd, 'log', '--reverse', '--format=%H', 'main..night').trim().split('\n');
      expect(report.match(/\b[\da-f]{7}(?=[\da-f]*\b.* Write a file)/g)).toEqual(
        commits.map((hash) => hash.slice(0, 7)),
      );
    });
  });

  it('parks a workflow file, and resumes it with the answer', async () => {
    const model = await startStandInModel(() => ({ text: 'The notes' }));
    const options = { cwd: folder({ 'flow.ts': FLOW }), env: claudeEnv(model.url, folder()) };
    const parked = await exec(harness, ['run', 'flow.ts', '--input', '{"version":"2.1"}'], options).finally(
      model.close,
    );
    expect([parked.status, model.requests.map(({ prompt }) => prompt.trim())]).toEqual([4, ['Notes of 2.1']]);

    const answered = await exec(harness, ['answer', 'audience', 'our', 'users'], options);
    expect(answered).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(/\nThe notes for our users\n$/),
    });
  });
});
