/** Gives `undefined` if a read fails, since files and processes can vanish at any moment. */
export function tryRead<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
