import { runInThisContext } from 'node:vm';

/**
 * Loads an ES module through Node itself, since jest cannot.
 *
 * @example
 * jest.mock('ai', () => require('../support/requireEsm').requireEsm('ai'), { virtual: true });
 */
export function requireEsm(name: string) {
  // The `process` that jest gives a spec leads back to jest's own loader.
  return runInThisContext('process').getBuiltinModule('node:module').createRequire(__filename)(name);
}
