// A real run of the coding workflow. A function plays the agents; the worktrees, patches and checks are real.
import { existsSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { from } from 'rxjs';
import { type AgentRequest, codingWorkflow, type RunnerEvent } from '../../src';
import { until } from '../support/exec';
import { folder, repository, write } from '../support/folders';

export const LONG_PATH = `${'packages/some-long-folder/'.repeat(6)}needle.ts`;

const TASKS = `- [ ] T1 Tidy up
- [ ] T2 [P] Add oil
- [ ] T3 [P] Add water
- [ ] T4 Break the check

## Later

- [ ] T5 [P] Sign first
- [ ] T6 [P] Sign too
`;
const CHECK = `if [ -e broken.txt ]; then seq 200; echo 'Error: the cause'; exit 1; fi; ! [ -e oil.txt -a -e water.txt ]`;
const REJECTION = { passed: false, feedback: 'Two things:\n\n- Remove `scratch.txt`.\n- Say "three".' };
const lines = (end) => Array.from({ length: 30 }, (_, at) => `row ${at}${end}`).join('');

/** What the Coder does in each attempt at each task. */
const CODER = {
  T1: [
    (cwd) => write(cwd, { 'count.txt': '1\ntwo\n3\n', 'scratch.txt': 'notes\n' }),
    (cwd) => {
      write(cwd, { 'count.txt': '1\ntwo\nthree\n', 'dos.txt': lines('\r\n'), [LONG_PATH]: 'sharp\n' });
      rmSync(join(cwd, 'scratch.txt'));
      renameSync(join(cwd, 'old.txt'), join(cwd, 'new.txt'));
    },
  ],
  T2: [(cwd) => write(cwd, { 'oil.txt': 'oil\n' })],
  T3: [(cwd) => write(cwd, { 'water.txt': 'water\n' }), (cwd) => write(cwd, { 'soap.txt': 'soap\n' })],
  T4: [(cwd) => write(cwd, { 'broken.txt': 'oops\n' }), () => undefined],
  T5: [(cwd) => write(cwd, { 'names.txt': 'Ann\n' })],
  T6: [(cwd) => write(cwd, { 'names.txt': 'Bob\n' }), (cwd) => write(cwd, { 'names.txt': 'Ann\nBea\n' })],
};
/** The first attempts at these tasks begin beside another task, and end after its merge. */
const OVERTAKEN_BY = { T3: 'T2', T6: 'T5' };

/**
 * Gives a folder with the recording of a night. T1 is rejected once, T3 passes alone but not once it is merged with
 * T2, T4 fails and is set aside, and T6 conflicts with T5.
 */
export async function eventfulNight() {
  const files = { 'count.txt': '1\n2\n3\n', 'old.txt': 'moves\n', 'dos.txt': lines('\n'), 'names.txt': '' };
  const [cwd, dir] = [repository({ 'tasks.md': TASKS, ...files }), folder()];
  const [attempts, started, done] = [{}, new Set(), new Set()];

  async function* agent({ agent, taskId = '', cwd }: AgentRequest): AsyncGenerator<RunnerEvent> {
    if (agent === 'Reviewer') {
      const verdict = existsSync(join(cwd, 'scratch.txt'))
        ? REJECTION
        : { passed: true, feedback: 'It holds.' };
      const output = `I read it all.\n\`\`\`json\n${JSON.stringify(verdict)}\n\`\`\``;
      yield { kind: 'text', text: output };
      return yield { kind: 'session_end', output };
    }
    started.add(taskId);
    const overtaken = Object.keys(OVERTAKEN_BY).find((id) => OVERTAKEN_BY[id] === taskId);
    await until(() =>
      overtaken ? started.has(overtaken) : !OVERTAKEN_BY[taskId] || done.has(OVERTAKEN_BY[taskId]),
    );
    for (let use = 0; use < (taskId === 'T1' ? 60 : 0); use++) {
      yield { kind: 'tool_call', id: String(use), name: 'Read', input: { file_path: `src/${use}.ts` } };
      yield { kind: 'tool_result', id: String(use), output: '', isError: false };
    }
    CODER[taskId][(attempts[taskId] = (attempts[taskId] ?? -1) + 1)](cwd);
    yield { kind: 'session_end', output: 'Done.' };
  }

  const input = { tasksPath: 'tasks.md', parallel: 2, retries: 1, keepGoing: true, checks: [CHECK] };
  const night = codingWorkflow
    .create(input, { cwd, record: join(dir, 'run.jsonl'), runner: (request) => from(agent(request)) })
    .on('task:complete', ({ id }) => done.add(id));
  await expect(night.run()).rejects.toThrow('T4');
  return dir;
}
