// What `npm start` runs: the workflow of `harness run`, replayed into a copy of the sample project.
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { codingWorkflow, consoleSink } from '@openharness/sdk';
import { copyOfSample } from '../copyOfSample';

async function main() {
  const cwd = copyOfSample();
  const recording = join(__dirname, '..', '..', 'recordings', 'coding-workflow.jsonl');
  console.log('Replaying a recording of Claude Code. Its model was a scripted stand-in, not a real one.');
  await codingWorkflow
    .create({ tasksPath: 'tasks.md' }, { mode: 'replay', recording, cwd })
    .pipeTo(consoleSink())
    .run();

  console.log("\nThe finished project's own tests:\n");
  const tests = spawnSync(process.execPath, ['--test', '--test-reporter=spec'], { cwd, stdio: 'inherit' });
  process.exitCode = tests.status ?? 1;
  console.log(`\nThe files are in ${cwd}`);
}

void main();
