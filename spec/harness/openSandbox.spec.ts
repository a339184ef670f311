// What needs no sandbox to start. spec/cli/sandbox.spec.ts tests the confinement itself.
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { defineHarness } from '@openharness/sdk';
import { expectRun, fakeRunner } from '@openharness/sdk/testing';
import { of } from 'rxjs';
import { folder, repository, write } from '../support/folders';

async function expectRefusal(options, message) {
  const run = jest.fn();
  const started = (async () => defineHarness({ agents: {}, run }).create(undefined, options).run())();
  await expect(started).rejects.toMatchObject({
    code: 'INVALID_USAGE',
    message: expect.stringContaining(message),
  });
  expect(run).not.toHaveBeenCalled();
}

it.each([
  ['false', 'true, false or { allowHosts }'],
  [{ allowHost: ['example.com'] }, 'true, false or { allowHosts }'],
  [{ allowHosts: 'example.com' }, 'sandbox.allowHosts'],
  [{ allowHosts: ['https://example.com'] }, 'sandbox.allowHosts'],
  [{ allowHosts: ['*.com'] }, 'sandbox.allowHosts'],
])('refuses the option sandbox: %j', (sandbox, message) => expectRefusal({ sandbox }, message));

it.each([
  ['cwd', () => ({ cwd: tmpdir() })],
  ['addDirs', () => ({ cwd: folder(), addDirs: [tmpdir()] })],
  ["a worker's addDirs", () => ({ isWorker: true, addDirs: [tmpdir()] })],
])("refuses to open the folder of the run's temporary files as %s", (_, options) =>
  expectRefusal({ sandbox: true, ...options() }, 'set TMPDIR to another'),
);

it.each(['.vscode/settings.json', 'flow.ts'])('refuses changes to %s, which git could not stash', (path) => {
  const cwd = repository({ [path]: 'old', 'a.txt': 'old' });
  write(cwd, { [path]: 'mine', 'a.txt': 'mine' });
  const options = { cwd, sandbox: { allowHosts: ['example.com'] }, workflowFile: join(cwd, 'flow.ts') };
  return expectRefusal(options, `your changes to ${path} first`);
});

it('lets a workflow with a sandbox be marble-tested', async () => {
  const Workflow = defineHarness({ agents: {}, sandbox: true, run: ({ task }) => of(1).pipe(task('T1')) });
  const harness = Workflow.create(undefined, { runner: fakeRunner({}), cwd: folder() });
  await expectRun(harness, 'task').toBe('(sc|)', { s: 'task:start', c: 'task:complete' });
});
