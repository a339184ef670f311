// Two controls over one run: one cancels a slow task, and one pauses at a cost.
import { fakeRunner, reply } from '@openharness/sdk/testing';
import { Backlog, cancelAfter, pauseAt } from './watchdog';

// A scripted stand-in answers, and never ends the second ticket. Leave the runner out to ask Claude Code.
const usage = { inputTokens: 9000, outputTokens: 400, costUsd: 0.6 };
const runner = fakeRunner({
  Coder: ({ taskId }) => reply('Done', { usage, delay: taskId === 'rewrite' ? Infinity : 0 }),
});

const harness = Backlog.create(['typo', 'rewrite', 'dates', 'docs'], { runner })
  .control(cancelAfter(500))
  .control(pauseAt(1))
  .on('task:complete', ({ id }) => console.log(`${id} is done`))
  .on('task:failed', ({ error }) => console.log(error?.message))
  .on('harness:command', ({ kind }) => {
    console.log(`> ${kind}`);
    // A person would send this, after a look at the bill.
    if (kind === 'pause') setTimeout(() => harness.send({ kind: 'continue' }), 50);
  });

console.log('A scripted stand-in answers, not a real model.');
void harness.run().then(({ result }) => console.log(`Finished: ${result.join(', ')}`));
