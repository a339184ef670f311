import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { listByPs, listProcesses } from '../../src/process/listProcesses';

it.each([listProcesses, listByPs])('%p shows a process with its family and environment', async (list) => {
  const program = 'console.log(); setTimeout(() => {}, 300_000)';
  const child = spawn(process.execPath, ['-e', program], { detached: true, env: { MARK: 'ours' } });
  const find = () => list().find(({ pid }) => pid === child.pid);
  await once(child.stdout, 'data');
  const found = find();
  child.kill();
  await once(child, 'exit');

  expect(found).toEqual({
    pid: child.pid,
    parent: process.pid,
    group: child.pid,
    started: expect.stringMatching(/[1-9]/),
    environment: expect.stringContaining('MARK=ours'),
  });
  expect(find()).toBeUndefined();
});
