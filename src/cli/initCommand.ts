import { existsSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Command } from 'commander';
import { codeOf, HarnessError, toError } from '../events/HarnessError';
import { withoutPassword } from '../queue/withoutPassword';
import { printable } from '../sinks/printable';
import { detectProject } from './config/detectProject';
import { CONFIG_FILE, SCHEMA_PATH, schemaOf } from './config/settings';
import { withRunFlags } from './runFlags';

export function initCommand(): Command {
  const command = withRunFlags(new Command('init'))
    .summary(`write ${CONFIG_FILE}`)
    .description(
      `write ${CONFIG_FILE}, with the checks and the setup that fit this project. It also writes down the flags of run that you give it, as in: harness init --branch night --budget 20`,
    );
  const typed: Record<string, unknown> = {};
  for (const option of command.options) {
    const key = option.attributeName();
    // A time is written as it was typed, and not in milliseconds.
    const isText = [schemaOf(option).type].flat()[0] === 'string';
    command.on(`option:${option.name()}`, (text: string) => {
      typed[key] = isText ? text : command.getOptionValue(key);
    });
    option.hideHelp();
  }
  return command.action(() => init(typed));
}

function init(typed: Record<string, unknown>): void {
  const settings = { ...detectProject(process.cwd()), ...typed };
  // The file is made to be committed.
  if (typeof typed.queue === 'string') Object.assign(settings, { queue: withoutPassword(typed.queue) });
  const text = `${JSON.stringify({ $schema: findSchema(), ...settings }, null, 2)}\n`;
  try {
    writeFileSync(CONFIG_FILE, text, { flag: 'wx' });
  } catch (cause) {
    const message =
      codeOf(cause) === 'EEXIST'
        ? `${CONFIG_FILE} exists, and is left as it is. Edit it, or remove it to start afresh.`
        : `Cannot write ${CONFIG_FILE}: ${toError(cause).message}. Check the folder's permissions.`;
    throw new HarnessError('INVALID_USAGE', message, { cause });
  }
  const advice =
    settings.check.length > 0
      ? 'See that each check passes today, since every task must pass it.'
      : 'No test command was found. Add one to "check", or only the Reviewer judges the work.';
  process.stdout.write(printable(`Wrote ${CONFIG_FILE}:\n${text}${advice}\nThen: harness run tasks.md\n`));
}

/** The project's own install is at the same place on every machine. */
function findSchema(): string {
  const installed = `./node_modules/@openharness/sdk/dist/${basename(SCHEMA_PATH)}`;
  return existsSync(installed) ? installed : pathToFileURL(SCHEMA_PATH).href;
}
