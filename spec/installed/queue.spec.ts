import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { exec, read, start, until } from '../support/exec';
import { folder, repository } from '../support/folders';
import { installed, npm } from '../support/installed';
import { Pool } from '../support/pool';
import { describeWith } from '../support/programs';

const AGENT = '.ko/agent-harnesses/script';
const TASKS = { 'tasks.md': '- [ ] T1 one\n' };

let project: string;
let harness: string;
beforeAll(async () => {
  project = await installed();
  harness = join(project, 'node_modules/.bin/harness');
}, 300_000);

describe('a default install', () => {
  it.each([[['worker']], [['run', 'tasks.md']]])('says what %j needs for a queue', async (args) => {
    expect(
      await exec(harness, [...args, '--queue', 'redis://127.0.0.1:1'], { cwd: repository(TASKS) }),
    ).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('npm install bullmq@6 ioredis@6'),
    });
  });
});

describeWith('redis-server')('with BullMQ', () => {
  const pool = new Pool();
  beforeAll(
    () => Promise.all([pool.start(), npm(project, 'install', '--prefer-offline', 'bullmq@6', 'ioredis@6')]),
    300_000,
  );
  afterAll(() => pool.close());

  it('does a task on a worker', async () => {
    const [cwd, home] = [
      repository(TASKS),
      folder({ [AGENT]: '#!/bin/sh\necho remote > made; echo done\n' }),
    ];
    chmodSync(join(home, AGENT), 0o755);
    const worker = start(harness, ['worker', '--queue', pool.url, '--agent', 'script'], { cwd: home });
    await until(() => worker.output.stdout.includes('Taking calls') || worker.child.exitCode !== null);

    const run = await exec(harness, ['run', 'tasks.md', '--no-review', '--queue', pool.url], { cwd });
    worker.child.kill('SIGTERM');
    expect([run, await worker.ended]).toMatchObject([{ status: 0 }, { status: 0, stderr: '' }]);
    expect([read(cwd, 'made'), read(cwd, 'tasks.md')]).toEqual(['remote\n', '- [x] T1 one\n']);
  });
});
