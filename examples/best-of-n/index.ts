// Best of three, with a judge that has a runner of its own.
import { fakeRunner, reply } from '@openharness/sdk/testing';
import { BestOfN } from './bestOfN';

// Scripted stand-ins answer here. For real models, leave `runner` out, and give the judge shellRunner('codex').
const runner = fakeRunner({
  Designer: [
    'Each search reads every row.',
    reply('Cache the results.', { delay: 30 }),
    reply('Add an index.', { delay: 10 }),
    reply('Page the results.', { delay: 20 }),
  ],
});
const judge = fakeRunner({ Judge: { best: 1, reason: 'It removes the cause.' } });

console.log('Scripted stand-ins answer, not real models.');
void BestOfN.create(
  { problem: 'Search is slow.', goals: ['fastest', 'simplest', 'safest'] },
  { runner, runners: { judge } },
)
  .on('task:complete', ({ id, data }) => console.log(`${id}: ${data}`))
  .run()
  .then(({ result }) => console.log(`Chosen: ${result.proposal} ${result.reason}`));
