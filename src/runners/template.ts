import { readFileSync } from 'node:fs';
import { join } from 'node:path';

/** Fills in a prompt. Values stay as they are: nothing is escaped, and nothing in them is expanded. */
export type Template = (values?: Record<string, unknown>) => string;

/** The Mustache template `prompts/<name>.md` of a source folder, read on first use. */
export function template(folder: string, name: string): Template {
  let text: string | undefined;
  return (values = {}) => {
    const mustache = require('mustache') as typeof import('mustache');
    text ??= readFileSync(join(folder, 'prompts', `${name}.md`), 'utf8');
    return mustache.render(text, values, undefined, { escape: String }).trim();
  };
}
