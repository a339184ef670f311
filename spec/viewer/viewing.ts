import { CLI, start, until } from '../support/exec';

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
