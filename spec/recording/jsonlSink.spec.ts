import { jsonlSink, ReviewAgent, wrapAgent } from '@openharness/sdk';
import { Writable } from 'node:stream';
import { replying } from '../agents/scripted';
import { folder } from '../support/folders';
import { linesOf, newFile } from './recordings';

const VERDICT = { passed: true, feedback: 'Fine' };
const review = (target) =>
  wrapAgent(ReviewAgent, { runner: replying(JSON.stringify(VERDICT)) })
    .pipeTo(jsonlSink(target))
    .run('Go');

describe('jsonlSink', () => {
  afterEach(() => jest.restoreAllMocks());

  it('writes the whole run to a file that replays', async () => {
    const recording = newFile();
    await review(recording);
    expect(linesOf(recording).at(-1)).toMatchObject({ topic: 'harness:complete', result: VERDICT });
    expect(await wrapAgent(ReviewAgent, { mode: 'replay', recording }).run('Go')).toEqual(VERDICT);
  });

  it('has flushed a slow stream when the run settles, and leaves it open', async () => {
    const lines = [];
    const stream = new Writable({
      write: (chunk, _, done) => setTimeout(() => (lines.push(JSON.parse(chunk)), done()), 1),
    });
    await review(stream);
    expect([lines[0].format, lines.at(-1).topic]).toEqual(['openharness-recording', 'harness:complete']);
    expect(stream.writableEnded).toBe(false);
  });

  it('logs a file that it cannot write, and the run goes on', async () => {
    const logged = jest.spyOn(console, 'error').mockImplementation();
    expect(await review(folder())).toEqual(VERDICT);
    expect(logged.mock.calls).toMatchObject([[expect.any(String), { code: 'RECORDING_WRITE_FAILED' }]]);
  });
});
