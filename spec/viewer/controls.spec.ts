import { join } from 'node:path';
import { z } from 'zod';
import { askUser, defineHarness } from '../../src';
import { listenForCommands } from '../../src/channel/listenForCommands';
import { until } from '../support/exec';
import { folder } from '../support/folders';
import { describeWith } from '../support/programs';
import { HANG_ONCE, unattended } from '../support/unattended';
import { PHONE, usePages } from './pages';
import { saved, viewing } from './viewing';

const TASKS = `- [ ] T1 Hang for ever
- [ ] T2 Rewrite it all
- [ ] T3 Parse dates
- [ ] T4 Format dates (depends on T3)
- [ ] T5 [MANUAL] Sign the contract
- [ ] T6 Ship it (depends on T5)
`;
const CONTROLS = { name: /^(Pause|Continue|Steer|Skip|Answer)$/ };

const Release = defineHarness({
  name: 'release',
  agents: {},
  run: () =>
    askUser('replicas', { text: 'How many replicas?', details: { notes: 'One\nTwo' }, schema: z.number() }),
});

describeWith('chromium')('the timeline’s controls', () => {
  const open = usePages();

  it('steer, skip, pause and continue a night, whose dependencies and waiting tasks show', async () => {
    const project = unattended(TASKS, { coder: `${HANG_ONCE}\necho done > "$KO_TASK_ID.txt"` });
    const run = await project.runUntilWaiting('--no-review');
    try {
      const { page, details, select, untilState, untilText } = await open((await viewing(project.dir)).url);
      const press = (name) => page.getByRole('button', { name, exact: true }).click();
      await untilState('Running');

      await page.getByRole('rowheader', { name: 'Task T4, not started, after T3: Format dates' }).click();
      await details.getByRole('group', { name: 'Depends on' }).getByRole('button', { name: 'T3' }).click();
      expect(await details.getByRole('group', { name: 'Needed by' }).innerText()).toContain('T4');
      expect(await page.getByRole('region', { name: 'Waiting for you' }).innerText()).toMatch(
        /T5\s+(\[MANUAL\] )?Sign the contract[^]*1 more task/,
      );

      const snapshot = await open(await saved(project.dir, []));
      await snapshot.select('T1');
      expect(await snapshot.page.getByRole('button', CONTROLS).count()).toBe(0);

      // `f`, `r`, `0` and `/` are shortcuts outside the box.
      await page.getByLabel('Advice for T3').pressSequentially('Prefer 0/1');
      await select('T2');
      await press('Skip');
      await press('Yes, skip T2');
      await untilText('1 skipped');
      await select('T3');
      await page.getByLabel('Advice for T3').press('Enter');
      await untilText('The agent gets it when the task starts.');
      await untilText('Steered T3: Prefer 0/1');

      await press('Pause');
      await untilState('Paused');
      await select('T1');
      await press('Skip');
      await press('Yes, skip T1');
      await page.getByRole('rowheader', { name: 'Task T3, running' }).waitFor();
      expect(project.calls()).toEqual(['Coder T1']);
      await press('Continue');

      await untilState('Waiting for you');
      await run.ended;
      expect(project.calls()).toEqual(['Coder T1', 'Coder T3', 'Coder T4']);
      expect(project.prompt('Coder', 'T3')).toContain('Prefer 0/1');
      expect(await page.locator('.progress').innerText()).toMatch(
        /^2 of 6 tasks done\s+2 skipped\s+2 waiting$/,
      );
      expect(await page.getByRole('button', CONTROLS).count()).toBe(0);
      expect(await page.getByRole('navigation', { name: 'Failures' }).count()).toBe(0);
    } finally {
      run.child.kill('SIGINT');
      await run.ended;
    }
  });

  it('answer a question, keep what is typed while the page redraws, and say why an answer is refused', async () => {
    const dir = folder();
    let isAsked = false;
    const harness = Release.create(undefined, { cwd: dir, record: join(dir, 'events.jsonl') })
      .control(listenForCommands(dir, (error) => console.error(error)))
      .on('harness:question', () => (isAsked = true));
    const ended = harness.run();
    try {
      await until(() => isAsked);
      const { page, untilState, untilText } = await open((await viewing(dir, ['events.jsonl'])).url, PHONE);
      const box = page.getByLabel('Your answer');
      await box.pressSequentially('ma');
      harness.send({ kind: 'pause' });
      await untilState('Paused');
      await page.keyboard.type('ny');
      await page.keyboard.press('Enter');

      await untilText(/expected number/);
      expect(await box.inputValue()).toBe('many');
      expect(await page.getByRole('region', { name: 'Waiting for you' }).innerText()).toMatch(
        /How many replicas\?[^]*One\nTwo/,
      );

      await box.fill('3');
      await page.getByRole('button', { name: 'Answer' }).click();
      expect((await ended).result).toBe(3);
      await untilState('Complete');
      expect(await page.getByRole('region', { name: 'Waiting for you' }).count()).toBe(0);
    } finally {
      harness.abort();
      await ended.catch(() => undefined);
    }
  });

  it('give way to the command that answers a parked run', async () => {
    const dir = folder();
    const options = { cwd: dir, record: join(dir, 'events.jsonl'), unanswered: 'park' } as const;
    await expect(Release.create(undefined, options).run()).rejects.toThrow('waits for an answer');
    const { page, untilState } = await open((await viewing(dir, ['events.jsonl'])).url);
    await untilState('Waiting for you');

    expect(await page.getByRole('region', { name: 'Waiting for you' }).innerText()).toMatch(
      /How many replicas\?[^]*harness answer replicas <text>/,
    );
    expect(await page.getByRole('button', CONTROLS).count()).toBe(0);
  });
});
