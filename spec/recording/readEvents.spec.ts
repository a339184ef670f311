import { readFileSync, writeFileSync } from 'node:fs';
import { outcomeOf, replying } from '../agents/scripted';
import { folder } from '../support/folders';
import { newFile, recorded } from './recordings';

const LONG = 'é😀\u2028'.repeat(30_000);

/** Replays a recording after a change to its text. Line 3 starts its one call, and line 4 ends it. */
async function replayEdited(edit) {
  const { file, replay } = await recorded(({ agents }) => agents.asker.ask('Go'), { runner: replying(LONG) });
  writeFileSync(file, edit(readFileSync(file, 'utf8')));
  return { file, ...(await replay()) };
}
const line = (number, edit) => (text) =>
  text
    .split('\n')
    .map((old, index) => (index + 1 === number ? edit(old) : old))
    .join('\n');

describe('reading a recording', () => {
  it.each([
    ['as written', (text) => text],
    ['with CRLF and a BOM', (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`],
    ['with blank lines', (text) => text.replaceAll('\n', '\n\n')],
    ['with no line end after its last event', (text) => text.split('\n').slice(0, 4).join('\n')],
    ['with a torn last line', (text) => text.slice(0, -100)],
  ])('works %s', async (_, edit) => {
    expect((await replayEdited(edit)).result).toBe(LONG);
  });

  it.each([
    ['is empty', () => '', /it is empty/],
    ['is some other file', () => '# Tasks\n', /line 1 is not the header/],
    ['has no version', line(1, () => '{"format":"openharness-recording"}'), /line 1 is not the header/],
    ['has half a line', line(3, (old) => old.slice(0, 50)), /line 3 is damaged/],
    ['has a line that is no event', line(2, () => 'null'), /line 2 is damaged/],
    ['has a call with no id', line(3, (old) => old.replace('"callId"', '"x"')), /line 3 is damaged/],
    ['has a call with no prompt', line(3, (old) => old.replace('"Go"', '7')), /line 3 is damaged/],
    ['has a reply with no text', line(4, (old) => old.replace('"output"', '"x"')), /line 4 is damaged/],
  ])('says so when it %s', async (_, edit, message) => {
    const { file, error } = await replayEdited(edit);
    expect(error).toMatchObject({ code: 'RECORDING_DAMAGED', message: expect.stringMatching(message) });
    expect(error.message).toContain(file);
  });

  it('says that a call is unfinished when the recording stops in it', async () => {
    const { error } = await replayEdited((text) => text.slice(0, text.indexOf('"output"')));
    expect(error).toMatchObject({ code: 'REPLAY_CALL_MISSING', message: expect.stringMatching(/stopped/) });
  });

  it('refuses a newer version by name', async () => {
    const { error } = await replayEdited((text) => text.replace('"version":1', '"version":2'));
    expect(error).toMatchObject({ code: 'RECORDING_VERSION', message: expect.stringMatching(/version 2/) });
  });

  it('reports a missing one at the first call, by its default path', async () => {
    const options = { mode: 'replay', name: 'never-recorded', runner: jest.fn() };
    const { error } = await outcomeOf(({ agents }) => agents.asker.ask('Go'), options);
    expect(error.code).toBe('RECORDING_MISSING');
    expect(error.message).toMatch(/recordings.never-recorded\.jsonl.*--record/);
    expect(options.runner).not.toHaveBeenCalled();
    expect((await outcomeOf(() => 'No call', { mode: 'replay', recording: newFile() })).result).toBe(
      'No call',
    );
  });

  it('says why a folder cannot be read', async () => {
    const options = { mode: 'replay', recording: folder() };
    expect((await outcomeOf(({ agents }) => agents.asker.ask('Go'), options)).error.message).toMatch(
      /Cannot read the recording.*EISDIR/,
    );
  });
});
