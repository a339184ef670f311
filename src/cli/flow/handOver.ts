import { realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import { codeOf, HarnessError } from '../../events/HarnessError';
import { restoreQueuePassword } from '../queueUrl';

interface Manifest {
  bin: { harness: string };
  openharness?: { runsWorkflowFiles?: boolean };
}

/**
 * If a workflow file would import another copy of this package, gives the whole command to that copy, and returns
 * true. Each copy has an async context of its own, so this one could not run that copy's workflow.
 */
export function handOver(file: string): boolean {
  const found = findPackage('@openharness/sdk', file);
  if (!found || realpathSync(found) === realpathSync(join(__dirname, '..', '..', '..'))) return false;
  const { bin, openharness } = require(join(found, 'package.json')) as Manifest;
  if (!openharness?.runsWorkflowFiles) {
    const message = `${file} would import ${found}, which is too old to run a workflow file. Upgrade it.`;
    throw new HarnessError('INVALID_USAGE', message);
  }
  restoreQueuePassword();
  require(join(found, bin.harness));
  return true;
}

/** The folder of the package that a file would import by this name, if it has one. */
export function findPackage(name: string, file: string): string | undefined {
  try {
    return join(createRequire(resolve(file)).resolve(`${name}/package.json`), '..');
  } catch (error) {
    if (codeOf(error) === 'MODULE_NOT_FOUND') return undefined;
    throw error;
  }
}
