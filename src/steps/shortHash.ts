import { createHash } from 'node:crypto';
import stringify from 'safe-stable-stringify';

/** Identifies data in a recording, whatever the order of its keys. The result is stored format. */
export function shortHash(data: unknown): string {
  const json = stringify([data], (_, value: unknown) =>
    value instanceof Map || value instanceof Set ? [...value] : value,
  );
  return createHash('sha256').update(String(json)).digest('hex').slice(0, 16);
}
