// A sink that saves events in batches, one write at a time. run() waits until the last one is saved.
import { setTimeout as sleep } from 'node:timers/promises';
import { defineHarness, type HarnessEvent, type Sink } from '@openharness/sdk';
import { bufferCount, concatMap } from 'rxjs';

function batchingSink(size: number, save: (batch: HarnessEvent[]) => Promise<void>): Sink {
  return (events$) => events$.pipe(bufferCount(size), concatMap(save));
}

async function save(batch: HarnessEvent[]) {
  await sleep(20);
  console.log(`saved events ${batch.map(({ seq }) => seq).join(' ')}`);
}

const Count = defineHarness({
  agents: {},
  async run({ task }) {
    for (const id of ['T1', 'T2', 'T3', 'T4']) await task(id, () => id.length);
  },
});

void Count.create()
  .pipeTo(batchingSink(4, save))
  .run()
  .then(() => console.log('run() has settled'));
