import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type Command, type HarnessOptions, ofType } from '@openharness/sdk';
import { expectRun, fakeRunner, reply } from '@openharness/sdk/testing';
import { concatMap, delay, of } from 'rxjs';
import { Deploy } from './deploy';

const answer = (value: unknown): Command => ({ kind: 'answer', id: 'deploy', value });
const approval = answer({ approved: true, by: 'the release manager' });

const deploy = (options?: Pick<HarnessOptions, 'cwd' | 'record' | 'resume' | 'unanswered'>) => {
  const runner = fakeRunner({ Releaser: ({ taskId }) => reply(`The ${taskId}.`, { delay: 1000 }) });
  return Deploy.create('v2.1', { runner, ...options });
};
const shown = ['harness:question', 'harness:answer', 'task:complete', 'harness:error'];
const values = {
  p: { topic: 'task:complete', id: 'plan' },
  q: { topic: 'harness:question', text: 'Deploy v2.1?', details: 'The plan.' },
  a: { topic: 'harness:answer', value: { approved: true } },
  t: { topic: 'harness:answer', timedOut: true },
  w: { topic: 'harness:answer', cancelled: true },
  d: { topic: 'task:complete', id: 'deploy' },
  e: { code: 'AWAITING_INPUT' },
};

it('deploys only after an answer that fits', async () => {
  const harness = deploy().control((events$) =>
    events$.pipe(
      ofType('harness:question'),
      concatMap(() => [answer('Sure!'), approval]),
      concatMap((command) => of(command).pipe(delay(60_000))),
    ),
  );
  const { result } = await expectRun(harness, shown).toBe('1s (pq) 119996ms a 999ms (d|)', values);
  expect(result).toBe('v2.1 is live, approved by the release manager.');
});

it('declines after three days of silence', async () => {
  const { result } = await expectRun(deploy(), shown).toBe('1s (pq) 4319m 59996ms (t|)', values);
  expect(result).toBe('v2.1 was declined by the time limit.');
});

it('parks, and goes on from its recording without planning again', async () => {
  const cwd = mkdtempSync(join(tmpdir(), 'approval-'));
  const options = { cwd, record: join(cwd, 'deploy.jsonl'), unanswered: 'park' } as const;
  try {
    await expectRun(deploy(options), shown).toBe('1s (pqwe|)', values);

    const resumed = deploy({ ...options, resume: options.record });
    resumed.send(approval);
    await expectRun(resumed, shown).toBe('(pqa) 995ms (d|)', values);
  } finally {
    rmSync(cwd, { recursive: true });
  }
});
