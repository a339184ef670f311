import type * as Yaml from 'yaml';
import { type TaskFile, unsupported } from '../TaskFile';

/** The top-level fields of a YAML text, by their keys in lower case. */
export type Fields = Map<string, { values: string[]; start: number; text: string }>;

const FRONT_MATTER = /^\uFEFF?---[ \t]*(?:\r\n?|\n)([^]{0,65536}?)(?<=[\r\n])---[ \t]*(?=[\r\n]|$)/;

/** The YAML between two `---` lines at the top of a file, and the offset after it. */
export function findFrontMatter({
  text,
}: TaskFile): { yaml: string; start: number; end: number } | undefined {
  const [whole, yaml] = FRONT_MATTER.exec(text) ?? [];
  if (whole === undefined || yaml === undefined) return undefined;
  return { yaml, start: whole.lastIndexOf('---') - yaml.length, end: whole.length };
}

/** Reads the YAML that stands at `start` in a file. Each value is text, so that the id 1.10 is not 1.1. */
export function parseFields(file: TaskFile, yaml = file.text, start = 0): Fields {
  const { parseDocument, isMap, isScalar, isSeq } = require('yaml') as typeof Yaml;
  // YAML allows no tab as indentation. These replacements keep every offset.
  const source = yaml.replace(/\r(?!\n)/g, '\n').replace(/^[ \t]+/gm, (margin) => ' '.repeat(margin.length));
  const { contents, errors } = parseDocument(source, {
    schema: 'failsafe',
    prettyErrors: false,
    uniqueKeys: false,
  });
  // "assignee: @name" is common, and does not change how the rest is read.
  const error = errors.find(({ code }) => code !== 'BAD_SCALAR_START');
  if (error) {
    const remedy = 'Correct it. A value with a colon or an apostrophe needs double quotes.';
    throw unsupported(
      file.name,
      file.lineAt(start + error.pos[0]),
      `this is not valid YAML (${error.message})`,
      remedy,
    );
  }

  const fields: Fields = new Map();
  for (const { key, value } of isMap(contents) ? contents.items : []) {
    if (!isScalar(key) || !value) continue;
    const items = isSeq(value) ? value.items : [value];
    const values = items.flatMap((item) => (isScalar(item) && String(item.value).trim()) || []);
    const [from, to] = value.range;
    fields.set(String(key.value).toLowerCase(), { values, start: start + from, text: yaml.slice(from, to) });
  }
  return fields;
}
