import { inspect, types } from 'node:util';
import { HarnessError } from '../events/HarnessError';

/** A recording cuts an event off below 100 levels, and the event itself is the first. */
const MAX_DEPTH = 99;

/** Otherwise the first run would have a Date, and only the resumed one a string. `keeper` starts the message. */
export function refuseUnlessJson<T>(keeper: string, value: T): T {
  const parents: object[] = [];
  const path: (string | number | symbol)[] = [];
  const refuse = (what: string): never => {
    const where = path.length > 0 ? ` It is at value${path.map(formatAccessor).join('')}.` : '';
    throw new HarnessError(
      'INVALID_USAGE',
      `${keeper} cannot keep ${what}, which JSON would change.${where} Give it plain objects, arrays, text and numbers.`,
    );
  };
  let hasNegativeZero = false;
  const visit = (part: unknown): void => {
    hasNegativeZero ||= Object.is(part, -0);
    const problem = describeNonJson(part);
    if (problem) refuse(problem);
    if (typeof part !== 'object' || part === null) return;
    if (parents.includes(part)) refuse('a cycle');
    if (parents.push(part) > MAX_DEPTH) refuse(`data more than ${MAX_DEPTH} levels deep`);

    const isArray = Array.isArray(part);
    for (const key of isArray ? part.keys() : Object.keys(part)) {
      const inner = (part as Record<string, unknown>)[key];
      path.push(key);
      if (isArray && inner === undefined)
        refuse(key in part ? 'undefined in an array' : 'a hole in an array');
      visit(inner);
      path.pop();
    }
    const lost = findLostKey(part);
    if (lost !== undefined) {
      path.push(lost);
      if (typeof lost === 'symbol') refuse('a symbol as a key');
      refuse(isArray ? 'a named property of an array' : 'a property that is not enumerable');
    }
    parents.pop();
  };
  visit(value);
  // Rounding gives -0 now and then. A refusal would fail a run by chance, so both runs get 0.
  return hasNegativeZero ? (JSON.parse(JSON.stringify(value)) as T) : value;
}

/** What a value is, if JSON would change it whatever it holds. */
function describeNonJson(value: unknown): string | undefined {
  if (value === null || ['undefined', 'string', 'boolean'].includes(typeof value)) return undefined;
  if (typeof value === 'number') return Number.isFinite(value) ? undefined : inspect(value);
  const kind = Object.prototype.toString.call(value).slice(8, -1);
  if (types.isBoxedPrimitive(value)) return `a boxed ${kind}`;
  if (kind !== 'Object' && kind !== 'Array') return `${/^[AEIO]/.test(kind) ? 'an' : 'a'} ${kind}`;

  // Recognised by its shape, since each realm has prototypes of its own, and jest runs code in another realm.
  const prototype = Object.getPrototypeOf(value) as object | null;
  if (!prototype || (kind === 'Array' && Array.isArray(prototype))) return undefined;
  if (!Object.getPrototypeOf(prototype) && Object.keys(prototype).length === 0) return undefined;
  const className = Object.hasOwn(prototype, 'constructor') && prototype.constructor.name;
  return className ? `an instance of ${className}` : 'an object with a prototype of its own';
}

/** A key that JSON leaves out. A hidden symbol is a library's bookkeeping, and no part of the data. */
function findLostKey(part: object): string | symbol | undefined {
  const isEnumerable = (key: PropertyKey): boolean => Object.prototype.propertyIsEnumerable.call(part, key);
  const keys = Reflect.ownKeys(part);
  // The keys of an array without holes are its indexes, then `length`, then any others.
  if (Array.isArray(part))
    return keys.slice(part.length + 1).find((key) => typeof key === 'string' || isEnumerable(key));
  return keys.find((key) => (typeof key === 'symbol' ? isEnumerable(key) : !isEnumerable(key)));
}

function formatAccessor(key: string | number | symbol): string {
  return typeof key === 'string' && /^[a-z_$][\w$]*$/i.test(key) ? `.${key}` : `[${inspect(key)}]`;
}
