import { createHash } from 'node:crypto';

/** Numbers in [0, 1) that depend on the key alone. */
export function seededRandom(key: string): () => number {
  let drawn = 0;
  return () => createHash('sha256').update(`${drawn++} ${key}`).digest().readUInt32BE() / 2 ** 32;
}
