import { appendFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { RecordingTail } from '../../src/viewer/RecordingTail';
import { folder } from '../support/folders';
import { chatter } from './recordings';

const fileOf = (text) => join(folder({ 'run.jsonl': text }), 'run.jsonl');

/** All that the file holds for now: each reset, and each event as `run seq`. */
function drain(tail) {
  const seen: string[] = [];
  for (let json; (json = tail.next());) {
    const { kind, events } = JSON.parse(json);
    seen.push(...(kind === 'reset' ? ['reset'] : events.map((e) => `${e.metadata.runId} ${e.seq}`)));
  }
  return seen;
}
const run = (id, count) => ['reset', ...Array.from({ length: count }, (_, seq) => `${id} ${seq}`)];

describe('RecordingTail', () => {
  it('gives each event once, wherever writes are torn and readers reconnect', () => {
    const bytes = Buffer.from(chatter(12, 'a', 'größer 🙂').text);
    const path = fileOf('');
    const cuts = fc.array(fc.tuple(fc.nat(bytes.length), fc.boolean()), { maxLength: 20 });
    const property = fc.property(cuts, (pauses) => {
      writeFileSync(path, '');
      let [tail, written] = [new RecordingTail(path), 0];
      const seen: string[] = [];
      for (const [end, reconnects] of [...pauses.sort(([a], [b]) => a - b), [bytes.length, false] as const]) {
        appendFileSync(path, bytes.subarray(written, (written = end)));
        seen.push(...drain(tail));
        if (reconnects) tail = new RecordingTail(path, tail.bookmark);
      }
      expect(seen).toEqual(run('a', 12));
    });
    fc.assert(property, { seed: 7, numRuns: 150 });
  });

  it('waits for a file that does not exist yet', () => {
    const path = join(folder(), 'run.jsonl');
    const tail = new RecordingTail(path);
    expect(drain(tail)).toEqual([]);
    writeFileSync(path, chatter(2, 'a').text);
    expect(drain(tail)).toEqual(run('a', 2));
  });

  it.each([1, 3, 9])('starts over when a resume has written %i events in place of 3', (count) => {
    const path = fileOf(chatter(3, 'a').text);
    const tail = new RecordingTail(path);
    drain(tail);
    const reconnected = new RecordingTail(path, tail.bookmark);
    writeFileSync(path, chatter(count, 'b').text);

    expect(drain(tail)).toEqual(run('b', count));
    expect(drain(reconnected)).toEqual(run('b', count));
  });

  it('reads a file with a BOM, CRLF, blank lines and no last line end', () => {
    const text = `\uFEFF${chatter(3, 'a').text.trimEnd().replaceAll('\n', '\r\n\r\n')}`;
    expect(drain(new RecordingTail(fileOf(text)))).toEqual(run('a', 3));
  });

  it('reads lines that are longer than a batch', () => {
    expect(drain(new RecordingTail(fileOf(chatter(3, 'a', 'x'.repeat(1_500_000)).text)))).toEqual(
      run('a', 3),
    );
  });

  it('gives what comes before a damaged line, then names it', () => {
    const tail = new RecordingTail(fileOf(`${chatter(2).text}oops\n`));
    tail.next();
    expect(JSON.parse(tail.next()!).events).toHaveLength(2);
    expect(() => tail.next()).toThrow('line 4 is damaged');
  });

  it('starts from the start with a bookmark that is none', () => {
    expect(drain(new RecordingTail(fileOf(chatter(2, 'a').text), '-5:x'))).toEqual(run('a', 2));
  });
});
