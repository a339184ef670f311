import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { CLI, harness, start, until } from '../support/exec';
import { folder } from '../support/folders';

const started: ReturnType<typeof start>[] = [];
afterEach(() => Promise.all(started.splice(0).map(({ child, ended }) => (child.kill(), ended))));

/** Starts `harness view`, and waits for its URL. It is stopped when the spec ends. */
export async function viewing(cwd, args: string[] = [], env?) {
  const view = start(process.execPath, [CLI, 'view', ...args], { cwd, env });
  started.push(view);
  await until(() => view.output.stdout.includes('\n') || view.child.exitCode !== null);
  if (!view.output.stdout) throw new Error(view.output.stderr);
  return { ...view, url: view.output.stdout.trim() };
}

/** Saves the timeline of a recording, and gives its URL. */
export async function saved(dir, args = ['run.jsonl']) {
  const page = join(folder(), 'run.html');
  const { status, stderr } = await harness(dir, ['view', ...args, '--out', page]);
  if (status !== 0) throw new Error(stderr);
  return pathToFileURL(page).href;
}
