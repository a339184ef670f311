import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { HarnessError, toError } from '../../events/HarnessError';
import type { Workflow } from '../../harness/defineHarness';
import { isFolder } from '../../process/paths';
import { findPackage } from './handOver';

const ROOT = join(__dirname, '..', '..', '..');

/** Whether `harness run` takes a path for a workflow file, and not for a task list. */
export function isWorkflowFile(path: string): boolean {
  return /\.[cm]?[jt]sx?$/i.test(path) && !isFolder(path);
}

/** The default export of a file of TypeScript or JavaScript. Types are removed, and not checked. */
export async function loadWorkflow(file: string): Promise<Workflow<object, unknown>> {
  if (!existsSync(file)) throw new HarnessError('INVALID_USAGE', `${file} does not exist. Check the path.`);
  const { createJiti } = require('jiti') as typeof import('jiti', { with: { 'resolution-mode': 'require' } });
  const path = resolve(file);
  // A cache on disk would be code that an agent can change unseen.
  const jiti = createJiti(path, { fsCache: false, tsconfigPaths: true, alias: listOwnPackages(file) });
  const loaded = await jiti.import(path, { default: true }).catch((cause: unknown) => {
    const message = `Cannot load ${file}. Correct it, or install what it imports.\n${describeError(cause, path)}`;
    throw new HarnessError('INVALID_USAGE', message, { cause });
  });
  const { create, options } = Object(loaded) as Partial<Workflow>;
  if (typeof create === 'function' && options) return loaded as Workflow<object, unknown>;
  const message = `The default export of ${file} is no workflow. Write: export default defineHarness({ … })`;
  throw new HarnessError('INVALID_USAGE', message);
}

/** A project that has installed nothing gets the command's own copy of this package, and of RxJS. */
function listOwnPackages(file: string): Record<string, string> {
  const { name, exports } = require(join(ROOT, 'package.json')) as {
    name: string;
    exports: Record<string, string | { default: string }>;
  };
  const entries = Object.entries(exports).map(([path, target]) => [
    name + path.slice(1),
    join(ROOT, typeof target === 'string' ? target : target.default),
  ]);
  const rxjs = findPackage('rxjs', file) ? [] : ['rxjs', 'rxjs/operators'];
  return Object.fromEntries([...entries, ...rxjs.map((id) => [id, require.resolve(id)])]) as Record<
    string,
    string
  >;
}

/** The error, and the line of the file that raised it. */
function describeError(error: unknown, path: string): string {
  const { message, stack = '' } = toError(error);
  const place = stack.split('\n').find((line) => /^\s+at /.test(line) && line.includes(path));
  return [message.trim(), place].filter(Boolean).join('\n');
}
