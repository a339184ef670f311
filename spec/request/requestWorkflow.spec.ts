import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { requestWorkflow } from '@openharness/sdk';
import { defer, of } from 'rxjs';
import { toSlug } from '../../src/request/RequestFolder';
import { filesOf, read, ROOT } from '../support/exec';
import { folder, repository, write } from '../support/folders';

const REQUEST = 'Add a greeting';
const FOLDER = '.harness/001-add-a-greeting';
const TASKS = '- [ ] T001 one\n- [ ] T002 two\n';

/** `replies` go by the document that is asked for. Each run resumes the one before. */
function project(replies = {}, cwd = repository()) {
  const recording = join(folder(), 'run.jsonl');
  const requests = [];
  const runner = (request) =>
    defer(() => {
      const subject = request.taskId ?? /^Write \S+\/(\w+)\.md/.exec(request.prompt)?.[1] ?? 'answer';
      requests.push({ ...request, subject });
      if (request.agent === 'Coder') write(request.cwd, { [`${subject}.txt`]: request.input });
      const usual =
        request.agent === 'Reviewer'
          ? '{"passed":true,"feedback":"All met."}'
          : subject === 'tasks'
            ? TASKS
            : `# ${subject}`;
      return of({ kind: 'session_end', output: replies[subject]?.shift() ?? usual });
    });
  const create = (input = {}, options = {}) =>
    requestWorkflow.create(
      { request: REQUEST, approve: true, ...input },
      { cwd, runner, record: recording, resume: recording, ...options },
    );
  const replay = (copy?) =>
    requestWorkflow.create({ request: REQUEST }, { mode: 'replay', recording, cwd: copy }).run();
  const about = (subject) => requests.filter((request) => request.subject === subject);
  return { cwd, requests, about, create, replay, run: (input?) => create(input).run() };
}

it('takes a request through five phases, and lets only the Coder edit', async () => {
  const { cwd, requests, run } = project();
  const { result, events } = await run();

  expect(result).toEqual({ intent: 'write', folder: FOLDER, passed: ['T001', 'T002'], verified: true });
  expect(events.filter(({ topic }) => topic === 'phase:complete').map(({ name }) => name)).toEqual([
    'Define',
    'Research',
    'Plan',
    'Execute',
    'Verify',
  ]);
  expect(filesOf(join(cwd, FOLDER))).toEqual({
    'requirements.md': '# requirements\n',
    'codebase.md': '# codebase\n',
    'research.md': '# research\n',
    'plan.md': '# plan\n',
    'tasks.md': TASKS.replaceAll('[ ]', '[x]'),
    'verification.md': 'All met.\n',
  });
  expect(requests.filter(({ access }) => access !== 'read').map(({ agent }) => agent)).toEqual([
    'Coder',
    'Coder',
  ]);
});

it('verifies nothing while a cancelled task is open, and a resume does both', async () => {
  const { create, run } = project();
  const harness = create();
  harness.on('harness:plan', () => harness.send({ kind: 'cancel', taskId: 'T001' }));
  expect((await harness.run()).result).toMatchObject({
    passed: ['T002'],
    skipped: ['T001'],
    verified: false,
  });
  expect((await run()).result).toEqual({
    intent: 'write',
    folder: FOLDER,
    passed: ['T001', 'T002'],
    verified: true,
  });
});

it("gives each stage the plugin's instructions and the documents before it", async () => {
  const { about, run } = project();
  await run();
  expect(about('plan')[0].systemPrompt).toContain(read(ROOT, 'src/plugin/skills/planning/plan.md').trim());
  expect(about('plan')[0].prompt).toMatch(/Add a greeting[^]*# requirements[^]*# codebase[^]*# research/);
  expect(about('verification')[0].prompt).toContain('# requirements');
  expect(about('T001')[0].prompt).toContain(`${FOLDER}/requirements.md`);
});

it('answers a question with read-only tools, whatever is allowed, and writes nothing', async () => {
  const { cwd, requests, create } = project({ answer: ['It greets.'] });
  const { result } = await create({ request: 'What does greet do?' }, { allowAll: true }).run();
  expect([result, requests.map(({ access }) => access), filesOf(cwd)]).toEqual([
    { intent: 'read', answer: 'It greets.' },
    ['read'],
    {},
  ]);
});

it.each([
  ['Review the parser', 'INTENT_UNCLEAR'],
  [' ', 'INVALID_USAGE'],
])('refuses %j before any call', async (request, code) => {
  const { requests, run } = project();
  await expect(run({ request })).rejects.toMatchObject({ code });
  expect(requests).toEqual([]);
});

it.each([
  ['has no tasks', 'First we do this, then that.'],
  ['is ticked', '- [x] T001 one'],
  ['is empty', ''],
])('sends a plan that %s back to the Planner', async (problem, reply) => {
  const { about, run } = project({ tasks: [reply] });
  expect((await run()).result).toMatchObject({ passed: ['T001', 'T002'] });
  expect(about('tasks').map(({ agent, prompt }) => [agent, prompt.includes(problem)])).toEqual([
    ['Planner', false],
    ['Planner', true],
  ]);
});

it.each([
  ['in a fence', '```markdown\r\n- [ ] T001 one\r\n```'],
  [
    'as tickets',
    JSON.stringify({ tickets: [{ id: 'a b', title: 'one\n', description: 'First.\n\n- [ ] T9 no task' }] }),
  ],
])('takes a plan %s', async (_, reply) => {
  expect((await project({ tasks: [reply] }).run()).result).toMatchObject({ passed: ['T001'] });
});

it('gives up on the Planner after three tries, and asks anew on resume', async () => {
  const { about, run } = project({ tasks: ['no', 'no', 'no'] });
  await expect(run()).rejects.toMatchObject({ code: 'AGENT_BAD_REPLY' });
  await run();
  expect([about('plan').length, about('tasks').length]).toEqual([1, 4]);
});

it('shows a Coder the requirements and the plan in a worktree that lacks them', async () => {
  const cwd = repository({ '.gitignore': '.harness\n' });
  const { about, run, replay } = project({ tasks: ['- [ ] T001 [P] one\n- [ ] T002 [P] two'] }, cwd);
  await run({ parallel: 2 });
  expect(about('T001')[0].cwd).not.toBe(cwd);
  expect(about('T001')[0].prompt).toMatch(/# requirements[^]*# plan/);
  expect((await replay()).result).toMatchObject({ verified: true });
});

it('goes on without a document that the user has deleted', async () => {
  const { cwd, about, run } = project();
  await run({ approve: false }).catch(() => {});
  rmSync(join(cwd, FOLDER, 'research.md'));
  expect((await run()).result).toMatchObject({ verified: true });
  expect(about('verification')[0].prompt).not.toContain('research.md');
});

it.each([undefined, false, async () => false, () => 'no'])(
  'changes no code when approval is %p',
  async (approve) => {
    const { about, run } = project();
    await expect(run({ approve })).rejects.toMatchObject({ code: 'NOT_APPROVED' });
    expect(about('T001')).toEqual([]);
  },
);

it('carries out the plan as the user edited it, asks once, and replays to the same files', async () => {
  const { cwd, run, replay, requests } = project();
  await run({ approve: false }).catch(() => {});
  write(cwd, { [`${FOLDER}/tasks.md`]: 'nothing' });
  await expect(run()).rejects.toMatchObject({ code: 'TASK_FILE_EMPTY' });
  write(cwd, { [`${FOLDER}/tasks.md`]: '- [ ] T007 mine\r\n' });
  const approve = jest.fn(() => true);
  await run({ approve });
  expect((await run({ approve })).result).toMatchObject({ passed: ['T007'] });
  expect([approve.mock.calls, requests.length]).toMatchObject([
    [[{ plan: '# plan\n', tasks: '- [ ] T007 mine\r\n' }]],
    8,
  ]);

  const copy = folder();
  await replay(copy);
  expect(filesOf(copy)).toEqual(filesOf(cwd));
  expect((await replay()).result).toMatchObject({ verified: true });
});

it('fails when the requirements are not met, and verifies again on resume', async () => {
  const { cwd, about, run, replay } = project({
    verification: ['{"passed":false,"feedback":"R2 is missing."}'],
  });
  await expect(run()).rejects.toMatchObject({ code: 'NOT_VERIFIED' });
  await expect(replay()).rejects.toMatchObject({ code: 'NOT_VERIFIED' });
  expect(read(cwd, `${FOLDER}/verification.md`)).toBe('R2 is missing.\n');

  expect((await run()).result).toMatchObject({ verified: true });
  expect([about('T001').length, read(cwd, `${FOLDER}/verification.md`)]).toEqual([2, 'All met.\n']);
});

it('does not call a part of the work verified', async () => {
  expect((await project().run({ limit: 1 })).result).toMatchObject({ passed: ['T001'], verified: false });
});

it('numbers its folder after the highest one there', async () => {
  const { cwd, run } = project({}, repository({ '.harness/041-older/plan.md': '' }));
  await run();
  expect(readdirSync(join(cwd, '.harness'))).toEqual(['041-older', '042-add-a-greeting']);
});

it.each([
  ['../etc/passwd; $(rm -rf ~)\n\0', 'etc-passwd-rm-rf'],
  ["Don't lose the café's menú", 'dont-lose-the-cafes-menu'],
  ['添加导出功能 🎉', 'request'],
  ['Add an export of all orders as comma separated values', 'add-an-export-of-all-orders-as-comma'],
  ['x'.repeat(5000), 'x'.repeat(40)],
])('makes a safe slug (%#)', (request, slug) => {
  expect(toSlug(request)).toBe(slug);
});
