/**
 * Loads an ES module through Node itself, since jest cannot.
 *
 * @example
 * jest.mock('ai', () => require('../support/requireEsm').requireEsm('ai'), { virtual: true });
 */
export function requireEsm(name: string) {
  return process.getBuiltinModule('node:module').createRequire(__filename)(name);
}
