import { existsSync, readdirSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { HarnessError } from '../events/HarnessError';
import { pathWithin } from '../process/paths';
import type { CodingInput } from './CodingInput';

const DOCUMENT =
  /^((spec|specification|plan|design|requirements|proposal|research|data-model|quickstart|prd|architecture|bugfix)\.(md|markdown|txt)|contracts)$/i;

/**
 * The paths of the `context` files, then of the list if it is a document itself, and of those beside it. A path
 * inside `cwd` is relative to it, so that it holds in a worktree too.
 */
export function findDocuments(
  cwd: string,
  { tasksPath, context = [] }: CodingInput,
  includesList = false,
): string[] {
  const list = resolve(cwd, tasksPath);
  const names = existsSync(dirname(list)) ? readdirSync(dirname(list)) : [];
  const beside = names.filter((name) => DOCUMENT.test(name)).map((name) => join(dirname(list), name));
  const paths = new Set([
    ...context.map((path) => resolve(cwd, path)),
    ...(includesList ? [list] : []),
    ...beside.filter((path) => path !== list),
  ]);
  return [...paths].map((path) => pathWithin(cwd, path) || path);
}

/** Refuses a `context` file that is not there, before any call is paid for. */
export function assertContextExists(cwd: string, { context = [] }: Partial<CodingInput>): void {
  const missing = context.find((path) => !existsSync(resolve(cwd, path)));
  if (missing === undefined) return;
  throw new HarnessError('INVALID_USAGE', `The context file ${missing} does not exist. Check the path.`);
}
