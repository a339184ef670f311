import type { Readable } from 'node:stream';

/**
 * Reads one answer of a program that gives many: its output up to `mark`, and the rest of the mark's line. Rejects as
 * `exited` does if the stream closes first.
 */
export function readUntilMark(
  stream: Readable,
  mark: string,
  exited: Promise<never>,
): Promise<[output: Buffer, rest: string]> {
  const chunks: Buffer[] = [];
  let tail = Buffer.alloc(0);
  let at = -1;
  return new Promise((resolve, reject) => {
    const onClose = (): void => void exited.catch(reject);
    const onData = (chunk: Buffer): void => {
      chunks.push(chunk);
      tail = Buffer.concat([tail.subarray(at < 0 ? -mark.length : at), chunk]);
      at = tail.indexOf(mark);
      const end = at < 0 ? -1 : tail.indexOf('\n', at);
      if (end < 0) return;
      stream.off('data', onData).off('close', onClose);
      const output = Buffer.concat(chunks).subarray(0, at - tail.length);
      resolve([output, tail.toString('latin1', at + mark.length, end)]);
    };
    if (stream.destroyed) onClose();
    else stream.on('data', onData).on('close', onClose);
  });
}
