import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { defineHarness, jsonlSink } from '../../src';
import { processIdentity } from '../../src/process/listProcesses';
import { isRunAlive } from '../../src/process/isRunAlive';
import { readRunId } from '../../src/viewer/RecordingTail';
import { followRecording } from '../../src/viewer/followRecording';
import { folder, write } from '../support/folders';
import { chatter } from './recordings';

describe('followRecording', () => {
  it('reads no further than its reader has asked', async () => {
    const path = join(folder({ 'run.jsonl': chatter(20_000, 'a').text }), 'run.jsonl');
    const messages = followRecording(path, undefined, new AbortController().signal);
    const next = async () => (await messages.next()).value;
    await next();
    expect(await next()).toContain('reset');
    expect(await next()).toContain('"seq":0,');

    writeFileSync(path, chatter(1, 'b').text);
    expect(await next()).toContain('reset');
    expect(await next()).toContain('"runId":"b"');
    expect(await next()).toContain('"alive":false');
  });
});

describe('isRunAlive', () => {
  it('knows a journal’s run by its folder’s lock, unless the holder is dead or another run', () => {
    const runs = folder({ '1/events.jsonl': '', 'locks/999999999-1': 'dead' });
    write(runs, { [`locks/${processIdentity()}`]: 'living' });
    const states = ['living', 'dead', 'other'].map((id) => isRunAlive(join(runs, '1/events.jsonl'), id));

    expect(states).toEqual([true, false, false]);
  });

  const ways = ['record', ...(process.platform === 'linux' ? ['jsonlSink'] : [])];
  it.each(ways)('knows a run that writes through %s, until it ends', async (way) => {
    const path = join(folder(), 'run.jsonl');
    const look = () => isRunAlive(path, readRunId(path)!);
    const harness = defineHarness({ agents: {}, run: async () => look() }).create(
      undefined,
      way === 'record' ? { record: path } : {},
    );
    const { result } = await (way === 'record' ? harness : harness.pipeTo(jsonlSink(path))).run();

    expect([result, look()]).toEqual([true, false]);
  });
});
