import { Writable } from 'node:stream';
import { lastValueFrom, NEVER, of, toArray } from 'rxjs';
import { writeTo } from '../../src/sinks/writeTo';
import { turn } from '../harness/runs';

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

  it('ends quietly when the reader has left', () => expect(written(failing('EPIPE'))).resolves.toEqual([]));

  it('fails on any other error', () => expect(written(failing('ENOSPC'))).rejects.toThrow('ENOSPC'));
});
