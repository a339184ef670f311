import type * as Jsonc from 'jsonc-parser';
import { toError } from '../../events/HarnessError';
import { type TaskFile, unsupported } from '../TaskFile';
import type { Mark } from '../TaskFormat';

export type Node = Jsonc.Node;

const JSON_START = /^[\uFEFF\s]*(?:\{\s*["}]|\[\s*\{)/;

/** The file as JSON with the place of each value, or undefined for another kind of file. Comments are allowed. */
export function parseJson(file: TaskFile): Node | undefined {
  const { text, name } = file;
  if (!/\.jsonc?$/i.test(name) && !JSON_START.test(text)) return undefined;
  const { parseTree, printParseErrorCode } = require('jsonc-parser') as typeof Jsonc;
  const errors: Jsonc.ParseError[] = [];
  try {
    const root = parseTree(text.replace(/^\uFEFF/, ' '), errors, { allowTrailingComma: true });
    if (!errors[0]) return root;
  } catch (error) {
    if (toError(error).name !== 'RangeError') throw error;
    throw unsupported(name, 0, 'this JSON is nested too deeply', 'Flatten it.');
  }
  const problem = printParseErrorCode(errors[0].error)
    .replace(/\B[A-Z]/g, ' $&')
    .toLowerCase();
  throw unsupported(
    name,
    file.lineAt(errors[0].offset),
    `this is not valid JSON (${problem})`,
    'Correct it.',
  );
}

/** The keys and values of an object. */
export function fieldsOf(node: Node | undefined): [string, Node][] {
  const properties = node?.type === 'object' ? node.children! : [];
  return properties.map(({ children }) => [children![0]!.value as string, children![1]!]);
}

/** The value of the first of these keys that an object has. `dependsOn` and `depends_on` both match `dependson`. */
export function findField(node: Node | undefined, ...keys: string[]): Node | undefined {
  const fields = fieldsOf(node);
  for (const key of keys) {
    // Of two equal keys, `JSON.parse` keeps the last.
    const found = fields.findLast(([name]) => toKey(name) === key);
    if (found) return found[1];
  }
  return undefined;
}

function toKey(name: string): string {
  return name.toLowerCase().replace(/[_ -]/g, '');
}

export function itemsOf(node: Node | undefined): Node[] {
  return node?.type === 'array' ? node.children! : [];
}

/** A string, or a number as it is written, so that 1.10 is not 1.1. */
export function textOf(file: TaskFile, node: Node | undefined): string | undefined {
  if (node?.type === 'number') return sourceOf(file, node);
  return (node?.type === 'string' && (node.value as string).trim()) || undefined;
}

function sourceOf({ text }: TaskFile, { offset, length }: Node): string {
  return text.slice(offset, offset + length);
}

/** All that an object says, but for these keys, as text for an agent. */
export function describeFields(file: TaskFile, object: Node, except: readonly string[]): string {
  const describe = (node: Node): string =>
    textOf(file, node) ??
    (node.type === 'object' || node.type === 'array' ? sourceOf(file, node).replace(/\s+/g, ' ') : '');
  const parts = fieldsOf(object).flatMap(([name, value]) => {
    if (except.includes(toKey(name))) return [];
    const text =
      value.type === 'array'
        ? itemsOf(value)
            .map((item) => `\n- ${describe(item)}`)
            .join('')
        : describe(value);
    if (text === '') return [];
    const words = name
      .replace(/(?<=[a-z])[A-Z]/g, ' $&')
      .replaceAll('_', ' ')
      .toLowerCase();
    return words === 'description'
      ? text.trim()
      : `${words.replace(/^./, (first) => first.toUpperCase())}:${text.startsWith('\n') ? '' : ' '}${text}`;
  });
  return parts.join('\n\n');
}

/** The mark that a field's value is. Where the field is missing, a tick adds it to the object as `key`. */
export function toFieldMark(
  file: TaskFile,
  object: Node,
  value: Node | undefined,
  { key, ...states }: Pick<Mark, 'isDone' | 'done' | 'open'> & { key: string },
): Mark {
  if (value) return { name: key, start: value.offset, text: sourceOf(file, value), ...states };
  const last = object.children!.at(-1)!;
  const gap = /\s*$/.exec(file.text.slice(Math.max(last.offset - 200, 0), last.offset))![0];
  const done = `,${gap}"${key}": ${states.done}`;
  return { name: `no ${key}`, start: last.offset + last.length, text: '', isDone: false, done, open: '' };
}

/** Refuses an item of a task array that is no task. */
export function requireTitle(file: TaskFile, item: Node, ...keys: string[]): { key: string; title: string } {
  for (const key of keys) {
    const title = textOf(file, findField(item, key));
    if (title) return { key, title };
  }
  throw unsupported(
    file.name,
    file.lineAt(item.offset),
    'this task has no title',
    'Write it as an object with an "id" and a "title".',
  );
}
