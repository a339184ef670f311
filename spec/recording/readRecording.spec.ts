import { join } from 'node:path';
import {
  CodingAgent,
  defineHarness,
  jsonlSink,
  progress,
  readRecording,
  spans,
  usage,
} from '@openharness/sdk';
import { firstValueFrom, from, lastValueFrom, of, toArray } from 'rxjs';
import { read } from '../support/exec';
import { folder } from '../support/folders';

const all = (source$) => lastValueFrom(source$.pipe(toArray()));

async function recorded() {
  const file = join(folder(), 'run.jsonl');
  const { events } = await defineHarness({
    agents: { coder: CodingAgent },
    runner: () =>
      of({ kind: 'session_end', output: 'ok', usage: { inputTokens: 5, outputTokens: 2, costUsd: 0.5 } }),
    async run({ agents, task, emit }) {
      await task('T1', () => agents.coder.execute('one'));
      await task('T2', () => Promise.reject(new Error('no'))).catch(() => {});
      for (let i = 0; i < 600; i++) emit('tick', { i });
    },
  })
    .create()
    .pipeTo(jsonlSink(file))
    .run();
  return { file, events };
}

it.each([spans, usage, progress])('gives %p what the live run gave it', async (operator) => {
  const { file, events } = await recorded();
  const live = await all(from(events).pipe(operator()));
  expect(live).not.toEqual([]);
  expect(await all(readRecording(file).pipe(operator()))).toEqual(live);
});

it('reads only as far as it is asked to', async () => {
  const dir = folder({ 'run.jsonl': `${read('/', (await recorded()).file)}damaged\n` });
  const events$ = readRecording(join(dir, 'run.jsonl'));
  expect(await firstValueFrom(events$)).toMatchObject({
    topic: 'harness:start',
    timestamp: expect.any(Date),
  });
  await expect(all(events$)).rejects.toMatchObject({ code: 'RECORDING_DAMAGED' });
});

it('errors on subscription when the file is missing', async () => {
  await expect(all(readRecording('nope.jsonl'))).rejects.toMatchObject({ code: 'RECORDING_MISSING' });
});
