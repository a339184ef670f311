import { join } from 'node:path';
import { exec, ROOT } from '../support/exec';
import { folder } from '../support/folders';
import { claudeEnv, programPath } from '../support/programs';
import { type ModelReply, type ModelRequest, startStandInModel } from '../support/standInModel';

export const PLUGIN = join(ROOT, 'src/plugin');

/** Every string in a request's messages. */
function textOf(value) {
  if (typeof value === 'string') return value;
  return value && typeof value === 'object' ? Object.values(value).map(textOf).join('\n') : '';
}

/** Runs the real `claude`, and gives all that its last request told the stand-in model. */
export async function claude(
  args,
  { home = folder(), cwd = folder(), reply = (_: ModelRequest): ModelReply => ({ text: 'Done' }) } = {},
) {
  const model = await startStandInModel(reply);
  const ended = await exec(programPath('claude'), args, { cwd, env: claudeEnv(model.url, home) });
  await model.close();
  return { ...ended, sent: textOf(model.requests.at(-1)?.body.messages) };
}

/** A script in which the model invokes one skill. */
export const invokes =
  (skill) =>
  ({ turn }) =>
    turn === 0 ? { tools: [{ name: 'Skill', input: { skill } }] } : { text: 'Done' };

/** The lines of a file that did not reach the model. Attached files arrive with their lines numbered. */
export const linesMissing = (sent, file) => file.split('\n').filter((line) => !sent.includes(line));

/** A home in which the plugin was installed from this marketplace. */
export async function homeWithPlugin(marketplace, cwd = folder()) {
  const home = folder();
  for (const args of [
    ['marketplace', 'add', marketplace],
    ['install', 'harness@open-harness'],
  ]) {
    expect(await claude(['plugin', ...args], { home, cwd })).toMatchObject({ status: 0 });
  }
  return home;
}
