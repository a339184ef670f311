// A deploy that waits for approval. The two runs could be days apart, since all that they share is the recording.
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { HarnessError } from '@openharness/sdk';
import { fakeRunner } from '@openharness/sdk/testing';
import { Deploy } from './deploy';

const cwd = mkdtempSync(join(tmpdir(), 'approval-'));
const record = join(cwd, 'deploy.jsonl');
// A scripted stand-in answers, and has one reply for each call: the resume does not plan again.
const runner = fakeRunner({ Releaser: ['Migrate the database, then roll out.', 'Rolled out.'] });

async function askForApproval() {
  try {
    await Deploy.create('v2.1', { runner, cwd, record, unanswered: 'park' })
      .on('harness:question', ({ text, details }) => console.log(`${text} ${details}`))
      .run();
  } catch (error) {
    if (!(error instanceof HarnessError && error.code === 'AWAITING_INPUT')) throw error;
    console.log(error.message);
  }
}

async function approve(by: string) {
  const harness = Deploy.create('v2.1', { runner, cwd, record, resume: record, unanswered: 'park' });
  // Sent before run(), it answers the question that the recording left open.
  harness.send({ kind: 'answer', id: 'deploy', value: { approved: true, by } });
  console.log((await harness.run()).result);
}

console.log('A scripted stand-in answers, not a real model, and nothing is deployed.');
void askForApproval().then(() => approve('the release manager'));
