import { join } from 'node:path';
import { exec, ROOT } from './exec';
import { folder } from './folders';

export async function npm(cwd, ...args) {
  const { status, stdout, stderr } = await exec('npm', [...args, '--no-audit', '--no-fund'], {
    cwd,
    env: process.env,
  });
  if (status !== 0) throw new Error(`npm ${args.join(' ')} failed:\n${stdout}${stderr}`);
  return stdout;
}

/** A new project, outside the checkout, that has installed the packed package and these others. */
export async function installed(...others) {
  const dir = folder({ 'package.json': '{ "name": "user", "private": true }' });
  const [{ filename }] = JSON.parse(
    await npm(ROOT, 'pack', '--json', '--ignore-scripts', '--pack-destination', dir),
  );
  await npm(dir, 'install', '--prefer-offline', join(dir, filename), ...others);
  return dir;
}
