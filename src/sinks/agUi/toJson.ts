import { configure } from 'safe-stable-stringify';
import { describeError, isError } from '../../events/errorsInJson';

const stringify = configure({ deterministic: false, maximumDepth: 100 });

/** A copy of a value that the protocol's encoder can take, whatever cycles, bigints or errors it holds. */
export function toJson(value: unknown): unknown {
  try {
    const text = stringify(value, replacer);
    return text === undefined ? undefined : JSON.parse(text);
  } catch {
    // A getter or a toJSON threw.
    return undefined;
  }
}

function replacer(this: Record<string, unknown>, key: string, value: unknown): unknown {
  // `value` has been through any toJSON, and the toJSON of an HTTP error gives the request's headers.
  const original = this[key];
  if (isError(original)) return describeError(original);
  return typeof value === 'bigint' ? String(value) : value;
}
