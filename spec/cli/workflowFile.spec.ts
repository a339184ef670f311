import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { CLI, harness, read, ROOT, start, until } from '../support/exec';
import { folder, write } from '../support/folders';
import { describeWith } from '../support/programs';
import { unattended } from '../support/unattended';

const FLOW = `
import { Agent, askUser, CodingAgent, defineHarness, inject, injectable } from '@openharness/sdk';
import { firstValueFrom, of } from 'rxjs';
import { map } from 'rxjs/operators';
import { Stage, YES_OR_NO } from './parts.js';

@injectable()
class Lead extends Agent {
  @inject(CodingAgent) shipper!: CodingAgent;
  constructor(@inject(CodingAgent) readonly coder: CodingAgent) { super(); }
}

export default defineHarness({
  agents: { lead: Lead },
  async run({ agents, task }, { version }: { version: string }) {
    await task('build', () => agents.lead.coder.execute('Build ' + version));
    const approved = await askUser('deploy', { text: 'Deploy it?', schema: YES_OR_NO });
    if (approved) await task('ship', () => agents.lead.shipper.execute('Ship ' + version));
    return firstValueFrom(of(approved).pipe(map((approved) => ({ approved, stage: Stage.Live }))));
  },
});`;
const PARTS = `
setInterval(() => {}, 1000);
export enum Stage { Live = 'live' }
const validate = (value: unknown) => (typeof value === 'boolean' ? { value } : { issues: [{ message: 'Say yes or no.' }] });
export const YES_OR_NO = { '~standard': { version: 1, vendor: 'spec', validate } } as const;`;
const RUN = ['run', 'flow.ts', '--agent', 'script', '--input', '{"version":"2.1"}'];
const APPROVED = '{\n  "approved": true,\n  "stage": "live"\n}\n';

function project() {
  const made = unattended('', { files: { 'flow.ts': FLOW, 'parts.ts': PARTS } });
  return { ...made, harness: (...args) => harness(made.dir, args, made.env) };
}
const simple = (definition) =>
  `import * as sdk from '@openharness/sdk'; import { of } from 'rxjs'; export default sdk.defineHarness({ agents: { a: sdk.Agent }, ${definition} });`;

it('prints the result last, after the summary', async () => {
  const { dir, harness } = project();
  write(dir, { 'flow.ts': simple("run: ({ task }) => task('T1', () => 'done').then(() => 'The result')") });

  expect((await harness('run', 'flow.ts', '--agent', 'script')).stdout).toMatch(/Summary: .*\nThe result\n$/);
});

it('runs TypeScript in a project that has installed nothing, parks, and resumes with the answer', async () => {
  const { harness, calls, prompt } = project();
  const parked = { status: 4, stderr: expect.stringContaining('To go on: harness answer deploy ANSWER') };
  expect(await harness(...RUN)).toMatchObject(parked);
  expect((await harness('answer', 'other', 'yes')).status).toBe(2);
  expect(await harness('answer', 'deploy', 'perhaps')).toMatchObject({
    ...parked,
    stdout: expect.stringContaining('Say yes or no.'),
  });

  expect(await harness('answer', 'deploy', 'Yes')).toMatchObject({
    status: 0,
    stdout: expect.stringContaining(APPROVED),
  });
  expect([calls(), prompt('Coder', 'ship')]).toEqual([
    ['Coder build', 'Coder ship'],
    expect.stringContaining('Ship 2.1'),
  ]);
  expect((await harness('answer', 'deploy', 'yes')).status).toBe(2);
});

it('wakes an outdated run only when it is named', async () => {
  const dir = folder({ 'flow.ts': simple("run: () => sdk.askUser('q', { text: 'Which?' })") });
  for (const args of [
    ['run', 'flow.ts'],
    ['run', 'flow.ts'],
    ['answer', 'q', 'new'],
  ])
    await harness(dir, args);
  const refused = await harness(dir, ['answer', 'q', 'new']);
  const [, run] = /--run (\S+)/.exec(refused.stderr);
  const named = await harness(dir, ['answer', '--run', run, 'q', '--', 'old']);
  expect([refused.status, named.stdout]).toEqual([2, expect.stringMatching(/\nold\n$/)]);
});

it("keeps the file's own runner and budget, unless a flag overrides them", async () => {
  const definition = `runner: () => of({ kind: 'session_end', output: 'own' }), budget: { calls: 1 },
    run: async ({ agents }) => (await agents.a.ask('1')) + (await agents.a.ask('2'))`;
  const dir = folder({
    'flow.mjs': simple(definition),
    'harness.config.json': '{ "check": "false", "budget": 5 }',
  });
  expect((await harness(dir, ['run', 'flow.mjs'])).status).toBe(3);
  expect(await harness(dir, ['resume', '--max-calls', '2'])).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/ownown\n$/),
  });
});

it.each([
  [
    "(Promise.reject(new Error('Stray')), new Promise((wake) => setTimeout(wake, 600).unref()))",
    'Stray',
    true,
  ],
  ['new Promise(() => {})', 'ended in mid-run', false],
])('fails when the workflow gives %s', async (work, message, isEndRun) => {
  const dir = folder({ 'flow.ts': simple(`run: () => ${work}`) });
  const ended = await harness(dir, ['run', 'flow.ts', '--on-end', 'touch ended']);
  expect(ended).toMatchObject({ status: 1, stderr: expect.stringContaining(message) });
  expect(existsSync(join(dir, 'ended'))).toBe(isEndRun);
});

it('ends as interrupted if a skip is not caught', async () => {
  const dir = folder({
    'flow.ts': simple("run: ({ task }) => task('A', () => new Promise(() => setInterval(() => {}, 99)))"),
  });
  const { output, ended } = start(process.execPath, [CLI, 'run', 'flow.ts'], { cwd: dir });
  await until(() => output.stdout.includes('[A]'));
  expect((await harness(dir, ['skip', 'A'])).stderr).toContain('if the workflow catches');
  expect([(await ended).status, (await harness(dir, ['runs'])).stdout]).toEqual([
    130,
    expect.stringContaining('interrupted'),
  ]);
});

it('takes a file that was compiled to CommonJS', async () => {
  const sdk = JSON.stringify(join(ROOT, 'dist'));
  const text = `exports.__esModule = true; exports.default = require(${sdk}).defineHarness({ agents: {}, run: () => 7 });`;
  expect(await harness(folder({ 'flow.cjs': text }), ['run', 'flow.cjs'])).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/7\n$/),
  });
});

it('hands over to the copy of the package that the file imports, and refuses one that is too old', async () => {
  const dir = folder({ 'flow.ts': simple("run: () => sdk.askUser('q', { text: 'Which?' })") });
  const local = join(dir, 'node_modules/@openharness/sdk');
  mkdirSync(local, { recursive: true });
  for (const name of ['dist', 'package.json'])
    cpSync(join(ROOT, name), join(local, name), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules'), join(local, 'node_modules'));
  write(local, {
    'dist/cli/main.js': `console.log('local');\n${read(ROOT, 'dist/cli/main.js').replace(/^#!.*/, '')}`,
  });

  expect(await harness(dir, ['run', 'flow.ts'])).toMatchObject({
    status: 4,
    stdout: expect.stringMatching(/^local/),
  });
  expect(await harness(dir, ['answer', 'q', '-5'])).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/^local[^]*\n-5\n$/),
  });

  write(local, {
    'package.json': JSON.stringify({ ...JSON.parse(read(ROOT, 'package.json')), openharness: undefined }),
  });
  expect(await harness(dir, ['run', 'flow.ts'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('too old'),
  });
});

it.each([
  ['flow.ts', 'export default 1;', [], 'is no workflow'],
  ['flow.ts', '\nconst = 1;', [], 'flow.ts:2'],
  ['flow.ts', "import 'left-pad';", [], 'left-pad'],
  ['other.ts', '', [], 'other.ts does not exist'],
  ['flow.ts', '', ['--check', 'true'], '--check is for a task list'],
  ['flow.ts', '', ['--input', '{version:2}'], 'Give JSON'],
  ['tasks.md', '', ['--input', '1'], '--input is for a workflow file'],
])('refuses %s with %j and %j', async (file, text, flags, message) => {
  const dir = folder({ 'flow.ts': text });
  expect(await harness(dir, ['run', file, ...flags])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(message),
  });
  expect(existsSync(join(dir, '.harness'))).toBe(false);
});

describeWith('script')('on a terminal', () => {
  function startOnTerminal({ dir, env }) {
    const command = `exec node ${[CLI, ...RUN].map((word) => `'${word}'`).join(' ')}`;
    const child = spawn('script', ['-qec', command, '/dev/null'], {
      cwd: dir,
      env: { ...env, TERM: 'xterm' },
    });
    const terminal = { screen: '', type: (text) => child.stdin.write(text), ended: once(child, 'close') };
    child.stdout.on('data', (text) => (terminal.screen += text));
    return terminal;
  }

  it('asks in place until an answer fits, and ignores what was typed before', async () => {
    const made = project();
    const terminal = startOnTerminal(made);
    terminal.type('no\n');
    for (const answer of ['perhaps\n', '\n', 'y\n']) {
      await until(() => terminal.screen.endsWith('Deploy it? > '));
      terminal.screen = '';
      terminal.type(answer);
    }
    expect([(await terminal.ended)[0], made.calls()]).toEqual([0, ['Coder build', 'Coder ship']]);
  });

  it('takes the answer from another terminal too', async () => {
    const made = project();
    const terminal = startOnTerminal(made);
    await until(() => terminal.screen.endsWith('Deploy it? > '));
    expect(await made.harness('answer', 'deploy', '3')).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('Say yes or no.'),
    });
    expect((await made.harness('answer', 'deploy', 'no')).status).toBe(0);
    expect([(await terminal.ended)[0], made.calls()]).toEqual([0, ['Coder build']]);
  });
});
