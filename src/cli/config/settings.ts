// The settings of harness.config.json are the flags of `run`, so one table describes both.
import { join } from 'node:path';
import { Command, type Option } from 'commander';
import type { ValueSchema } from '../flagValues';
import { withEveryRunFlag } from '../runFlags';

export const CONFIG_FILE = 'harness.config.json';
/** The build writes this file. */
export const SCHEMA_PATH = join(__dirname, '..', '..', 'config.schema.json');

/** The flag of each setting, by the setting's key. `--no-review` is `"review": false`. */
export function listSettings(): Map<string, Option> {
  const { options } = withEveryRunFlag(new Command());
  return new Map(options.map((option) => [option.attributeName(), option]));
}

export function schemaOf({ required, parseArg }: Option): ValueSchema {
  if (!required) return { type: 'boolean' };
  return (parseArg as { schema?: ValueSchema } | undefined)?.schema ?? { type: 'string' };
}

/** The JSON Schema of the file, for editors. */
export function buildSchema(): object {
  const describe = (option: Option): object => ({
    description: `${option.negate ? 'false is ' : ''}${option.flags}: ${option.description}`,
    ...schemaOf(option),
    enum: option.argChoices,
    default: option.defaultValueDescription ?? (option.defaultValue as unknown),
  });
  const properties = [...listSettings()].map(([key, option]) => [key, describe(option)] as const);
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: CONFIG_FILE,
    description: 'Settings for `harness run`. A flag overrides a setting.',
    type: 'object',
    properties: { $schema: { type: 'string' }, ...Object.fromEntries(properties) },
    additionalProperties: false,
    allowComments: true,
    allowTrailingCommas: true,
  };
}
