import { join } from 'node:path';
import { exec, read, ROOT } from '../support/exec';
import { write } from '../support/folders';
import { installed } from '../support/installed';
import { scriptAgent } from '../support/scriptAgent';

const tool = (name) => join(ROOT, 'node_modules/.bin', name);
const MAIN = `import { shellRunner } from '@openharness/sdk';
import { codingWorkflow } from './my-workflow/codingWorkflow';
void codingWorkflow
  .create({ tasksPath: 'tasks.md' }, { runner: shellRunner('script') })
  .run()
  .then(({ result }) => console.log(JSON.stringify(result)));`;

it('compiles and runs a copy of the workflow that is made as the manual says', async () => {
  const cwd = scriptAgent(await installed());
  const [, commands] = /## Change the workflow[^]*?```sh\n([^]*?)```/.exec(
    read(ROOT, 'docs/running-tasks.md'),
  );
  expect(await exec('sh', ['-ec', commands], { cwd })).toMatchObject({ status: 0 });
  write(cwd, { 'main.ts': MAIN, 'tasks.md': '- [ ] T1 one\n- [ ] T2 [MANUAL] two\n' });

  const node = ['--typeRoots', join(ROOT, 'node_modules/@types'), '--types', 'node', '--module', 'node16'];
  const flags = ['--noEmit', '--strict', '--skipLibCheck', '--lib', 'es2023', ...node, 'main.ts'];
  expect(await exec(tool('tsc'), flags, { cwd })).toMatchObject({ status: 0, stdout: '' });
  const { stdout } = await exec(tool('tsx'), ['main.ts'], { cwd });
  expect([JSON.parse(stdout), read(cwd, 'T1.txt')]).toEqual([{ passed: ['T1'], waiting: ['T2'] }, 'T1\n']);
});
