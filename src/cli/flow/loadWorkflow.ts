import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type * as Jiti from 'jiti' with { 'resolution-mode': 'import' };
import { HarnessError, toError } from '../../events/HarnessError';
import type { Workflow } from '../../harness/defineHarness';
import { isFolder } from '../../process/paths';
import { fieldDecorators } from './fieldDecorators';
import { findPackage } from './handOver';

const ROOT = join(__dirname, '..', '..', '..');

/** Whether `harness run` takes a path for a workflow file, and not for a task list. */
export function isWorkflowFile(path: string): boolean {
  return /\.[cm]?[jt]sx?$/i.test(path) && !isFolder(path);
}

/** The default export of a file of TypeScript or JavaScript. Types are removed, and not checked. */
export async function loadWorkflow(file: string): Promise<Workflow<object, unknown>> {
  if (!existsSync(file)) throw new HarnessError('INVALID_USAGE', `${file} does not exist. Check the path.`);
  const { createJiti } = require('jiti') as typeof Jiti;
  const path = resolve(file);
  // A cache on disk would be code that an agent can change unseen.
  const jiti = createJiti(path, {
    fsCache: false,
    tsconfigPaths: true,
    alias: listOwnPackages(file),
    transformOptions: { babel: { plugins: [fieldDecorators] } },
  });
  const loaded = await jiti.import(path, { default: true }).catch((cause: unknown) => {
    const message = `Cannot load ${file}. Correct it, or install what it imports.\n${describeError(cause, path)}`;
    throw new HarnessError('INVALID_USAGE', message, { cause });
  });
  // Node gives all the exports of a file that was compiled to CommonJS as its default.
  const workflow = [loaded, (Object(loaded) as { default?: unknown }).default].find(isWorkflow);
  if (workflow) return workflow;
  const message = `The default export of ${file} is no workflow. Write: export default defineHarness({ … })`;
  throw new HarnessError('INVALID_USAGE', message);
}

function isWorkflow(value: unknown): value is Workflow<object, unknown> {
  const { create, options } = Object(value) as Partial<Workflow>;
  return typeof create === 'function' && options !== undefined;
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
