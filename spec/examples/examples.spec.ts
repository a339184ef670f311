import { join } from 'node:path';
import { bareEnv, exec, read, ROOT } from '../support/exec';
import { folder } from '../support/folders';
import { describeWith, programPath } from '../support/programs';
import { OUTPUTS } from './outputs';

const tsx = (file, ...args) => exec(process.execPath, ['--import', 'tsx', file, ...args]);

it('npm start replays the sample project with no agent, and its tests pass', async () => {
  const { status, stdout } = await tsx('examples/demo/index.ts');
  expect(status).toBe(0);
  expect(stdout).toMatch(/\[T003\] goes back to the Coder[^]*5\/5 passed[^]*pass 5/);
  expect(read(/The files are in (.*)/.exec(stdout)[1], 'tasks.md')).not.toContain('[ ]');
});

it('the coding example runs under tsx', async () => {
  expect((await tsx('examples/coding/index.ts')).stdout).toMatch(/💭 \[Reviewer\][^]*5\/5 passed/);
});

it('the classic example does the same job, in at least twice the lines', async () => {
  expect((await tsx('examples/classic/index.ts')).stdout).toMatch(/💭 \[Reviewer\][^]*5\/5 passed/);
  const lines = (name) => read(ROOT, `examples/${name}/index.ts`).split('\n').length;
  expect(lines('coding') * 2).toBeLessThanOrEqual(lines('classic'));
});

it.each([
  ['pipeline', /\$0.25 so far\nslow has stalled\n\$0.50 so far/],
  ['batching-sink', /0 1 2 3\n.*4 5 6 7\n.*8 9\nrun\(\) has settled/],
  ['promises', /lexer: Crashed[^]*lexer: Done/],
  ['custom-agent', /Exports lose data.\nseverity: high/],
  ['ag-ui', /Releaser: Migrate[^]*Deploy v2.1\?[^]*Releaser: Rolled out[^]*is live, approved by the client/],
  ...OUTPUTS,
])('the %s example runs offline', async (name, output) => {
  expect(await tsx(`examples/${name}/index.ts`)).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(output),
  });
});

describeWith('bun')('under bun', () => {
  it('the coding example runs', async () => {
    const { stdout } = await exec(programPath('bun'), ['examples/coding/index.ts'], {
      env: bareEnv({ DO_NOT_TRACK: '1' }),
    });
    expect(stdout).toMatch(/💭 \[Reviewer\][^]*5\/5 passed/);
  });
});

describeWith('claude')('with Claude Code', () => {
  it('the recordings can be remade, which runs the coding example live', async () => {
    const dir = folder();
    expect((await tsx('spec/support/remakeRecordings.ts', dir)).status).toBe(0);
    const patches = (text) =>
      text
        .split('\n')
        .filter((line) => line.includes('"agent:changes"'))
        .map((line) => JSON.parse(line).patch);
    for (const name of ['coding-workflow.jsonl', 'coding-example.jsonl', 'classic-example.jsonl']) {
      expect(patches(read(dir, name))).toEqual(patches(read(join(ROOT, 'recordings'), name)));
    }
  });
});
