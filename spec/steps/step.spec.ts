import { join } from 'node:path';
import { defineHarness } from '../../src';
import { Memo } from '../../src/steps/Memo';
import { unlessReplaying } from '../../src/steps/step';
import { folder } from '../support/folders';

/** What `later` gives in a resume or a replay of a run that did `first`. */
async function rerun(mode, first, later) {
  const record = join(folder(), 'run.jsonl');
  await defineHarness({ agents: {}, run: first, record }).create().run();
  const options = mode === 'resume' ? { resume: record } : { mode, recording: record };
  const running = defineHarness({ agents: {}, run: later, ...options })
    .create()
    .run();
  return running.then(
    ({ result }) => result,
    ({ code }) => code,
  );
}

describe.each([
  ['resume', 'reuse', 'earlier', 'now'],
  ['resume', 'perform', 'now', 'now'],
  ['replay', 'require', 'earlier', 'REPLAY_CALL_MISSING'],
  ['replay', 'reuse', 'earlier', 'now'],
  ['replay', 'perform', 'now', 'now'],
])('in a %s, a step with the rule "%s"', (mode, rule, recorded, unrecorded) => {
  const step = (value) => () =>
    new Memo('step', { resume: 'reuse', replay: 'require', [mode]: rule }).run(() => value);

  it(`gives ${recorded} if it is recorded`, async () => {
    expect(await rerun(mode, step('earlier'), step('now'))).toBe(recorded);
  });

  it(`gives ${unrecorded} if it is not`, async () => {
    expect(await rerun(mode, () => 0, step('now'))).toBe(unrecorded);
  });
});

it('does live work again on resume, and leaves it out of a replay', async () => {
  const work = () => unlessReplaying(() => 'done');
  expect([await rerun('resume', work, work), await rerun('replay', work, work)]).toEqual(['done', undefined]);
});
