import { lstatSync } from 'node:fs';
import { type Command, InvalidArgumentError, type Option } from 'commander';
import { closest } from 'fastest-levenshtein';
import type * as Jsonc from 'jsonc-parser';
import { HarnessError, toError } from '../../events/HarnessError';
import { isPlaceholder } from '../../process/sandbox/placeholders';
import { fieldsOf, type Node, parseJson } from '../../tasks/records/json';
import { TaskFile } from '../../tasks/TaskFile';
import { readTextFile } from '../../tasks/textFiles';
import { excerpt } from '../../sinks/printable';
import type { ValueSchema } from '../flagValues';
import { say } from '../say';
import { CONFIG_FILE, listSettings, schemaOf } from './settings';

const TYPE_NAMES: Record<string, string> = {
  boolean: 'true or false',
  string: 'text in quotes',
  integer: 'a whole number',
  number: 'a number',
  array: 'an array of texts',
};

/** Gives a command the wanted settings of this folder's `harness.config.json`, except where a flag was typed. */
export function applyConfig(command: Command, isWanted: (key: string, option: Option) => boolean): void {
  const isUnset = (key: string): boolean =>
    [undefined, 'default'].includes(command.getOptionValueSource(key));
  const applied = readConfig().filter(({ key, option }) => isWanted(key, option) && isUnset(key));
  for (const { key, value } of applied) command.setOptionValueWithSource(key, value, 'config');
  for (const { option } of applied)
    for (const [key, value] of Object.entries((option as { implied?: object }).implied ?? {}))
      if (isUnset(key)) command.setOptionValueWithSource(key, value, 'implied');
  if (applied.length > 0) say(`From ${CONFIG_FILE}: ${applied.map(({ key }) => key).join(', ')}`);
}

function readConfig(): { key: string; option: Option; value: unknown }[] {
  if (!lstatSync(CONFIG_FILE, { throwIfNoEntry: false }) || isPlaceholder(CONFIG_FILE)) return [];
  const file = new TaskFile(readText(), CONFIG_FILE);
  const refuse = ({ offset }: Pick<Node, 'offset'>, problem: string): never => {
    throw new HarnessError('INVALID_USAGE', `${CONFIG_FILE}, line ${file.lineAt(offset) + 1}: ${problem}`);
  };
  const root = parseJson(file);
  if (root?.type !== 'object') refuse({ offset: 0 }, 'make it one object, such as { "check": "npm test" }.');

  const settings = listSettings();
  const fields = fieldsOf(root).filter(([key]) => key !== '$schema');
  return fields.flatMap(([key, node], at) => {
    const option = settings.get(key) ?? refuse(node, describeUnknown(key, [...settings.keys()]));
    if (fields.findIndex(([other]) => other === key) < at)
      refuse(node, `"${key}" is set twice. Keep one, with an array if it has several values.`);
    try {
      const given: unknown = (require('jsonc-parser') as typeof Jsonc).getNodeValue(node);
      const value = toFlagValue(option, given);
      return value === undefined ? [] : { key, option, value };
    } catch (error) {
      return refuse(node, `the value of "${key}" is wrong. ${toError(error).message}`);
    }
  });
}

function readText(): string {
  try {
    return readTextFile(CONFIG_FILE).text;
  } catch (error) {
    // That message would speak of a task file.
    const [problem] = toError(error).message.split(/(?<=\.) (?=[A-Z])/);
    throw new HarnessError('INVALID_USAGE', `${problem} Make it a readable file of JSON, or remove it.`);
  }
}

function describeUnknown(key: string, known: string[]): string {
  const name = key
    .slice(0, 100)
    .toLowerCase()
    .replace(/[-_\s]/g, '');
  const withoutNo = known.find((one) => `no${one.toLowerCase()}` === name);
  const lowerCase = known.map((one) => one.toLowerCase());
  const nearest = withoutNo
    ? `${withoutNo}": false`
    : `${known[lowerCase.indexOf(closest(name, lowerCase))]}"`;
  return `there is no setting "${excerpt(key, 100)}". Did you mean "${nearest}?`;
}

/** What the flag would give for the same value. An array stands for a repeated flag. */
function toFlagValue(option: Option, given: unknown): unknown {
  const schema = schemaOf(option);
  if (schema.type === undefined) return given;
  if (!fits(schema, given)) {
    const names = [schema.type].flat().map((type) => TYPE_NAMES[type]);
    throw new InvalidArgumentError(`Give ${names.join(', or ')}.`);
  }
  if (!option.parseArg) return given;
  return [given].flat().reduce((earlier, item) => option.parseArg?.(String(item), earlier), undefined);
}

function fits({ type = [], items = {} }: ValueSchema, value: unknown): boolean {
  const types = [type].flat().map((name) => (name === 'integer' ? 'number' : name));
  if (!Array.isArray(value)) return types.includes(typeof value);
  return types.includes('array') && value.every((item) => fits(items, item));
}
