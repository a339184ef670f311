import { Writable } from 'node:stream';
import { lastValueFrom, map, NEVER, of, range, toArray } from 'rxjs';
import { writeTo } from '../../src/sinks/writeTo';
import { turn } from '../harness/runs';
import { countArrayWork } from '../support/countArrayWork';

const written = (stream) => lastValueFrom(of('a', 'b').pipe(writeTo(stream), toArray()));
const failing = (code) =>
  new Writable({ write: (_, __, done) => done(Object.assign(new Error(code), { code })) });

describe('writeTo', () => {
  it('completes once all is flushed, and leaves no listener', async () => {
    let text = '';
    const stream = new Writable({
      write: (chunk, _, done) => void turn().then(() => ((text += chunk), done())),
    });
    await written(stream);
    NEVER.pipe(writeTo(stream)).subscribe().unsubscribe();
    expect([text, stream.listenerCount('error')]).toEqual(['ab', 0]);
  });

  it('does not search its backlog each time that a write ends', async () => {
    const stream = new Writable({ write: (_, __, done) => void setImmediate(done) });
    const writing = () => lastValueFrom(range(0, 1000).pipe(map(String), writeTo(stream), toArray()));
    expect(await countArrayWork(writing)).toBeLessThan(10_000);
  });

  it('ends quietly when the reader has left', () => expect(written(failing('EPIPE'))).resolves.toEqual([]));

  it('fails on any other error', () => expect(written(failing('ENOSPC'))).rejects.toThrow('ENOSPC'));
});
