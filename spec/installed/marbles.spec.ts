import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { OUTPUTS } from '../examples/outputs';
import { exec, read, ROOT } from '../support/exec';
import { write } from '../support/folders';
import { installed } from '../support/installed';
import { IMPORTS, MAIN, OUTCOME } from './userProgram';

let cwd;
const bin = (name, ...args) => exec(join(cwd, 'node_modules/.bin', name), args, { cwd });
async function jestOn(dir) {
  const { stdout, stderr } = await bin('jest', '--json', '-i', `${cwd}/${dir}/`);
  if (!stdout) throw new Error(stderr);
  const { testResults, numPassedTests } = JSON.parse(stdout);
  return { passed: numPassedTests, tests: testResults.flatMap((file) => file.assertionResults), stderr };
}

beforeAll(async () => {
  cwd = await installed('jest@30', 'ts-jest@29', 'typescript@5', '@types/jest@30', '@types/node@20', 'zod@4');
  await bin('ts-jest', 'config:init');
  write(cwd, { 'tsconfig.json': '{ "compilerOptions": { "strict": true, "target": "es2022" } }' });
  for (const dir of ['right', 'off'])
    cpSync(join(ROOT, 'examples/marbles'), join(cwd, dir), { recursive: true });
}, 300_000);

describe('a fresh ts-jest project', () => {
  it('gets every export of every entry point', async () => {
    const spec = `it('loads', async () => expect(await main()).toEqual(${JSON.stringify(OUTCOME)}));`;
    write(cwd, { 'entries/all.spec.ts': `${IMPORTS}${MAIN}\n${spec}` });
    expect(await jestOn('entries')).toMatchObject({ passed: 1, stderr: expect.not.stringContaining('FAIL') });
  });

  it('passes marble tests of both kinds, and explores', async () => {
    expect(await jestOn('right')).toMatchObject({ passed: 6, stderr: expect.not.stringContaining('FAIL') });
  });

  it('fails both kinds when the diagram is one frame off', async () => {
    write(cwd, { 'off/retry.spec.ts': read(cwd, 'right/retry.spec.ts').replace('a----(c|)', 'a---(c|)') });
    const failed = (await jestOn('off')).tests.filter(({ status }) => status === 'failed');
    expect(failed).toMatchObject([
      { title: expect.stringContaining('TestScheduler') },
      { failureMessages: [expect.stringContaining('Expected c at 1h 4ms, but it came 1ms later.')] },
    ]);
  });

  it('runs the examples that compose and talk back, and passes their specs', async () => {
    for (const [name] of OUTPUTS)
      cpSync(join(ROOT, 'examples', name), join(cwd, 'examples', name), { recursive: true });
    expect(await jestOn('examples')).toMatchObject({
      passed: 9,
      stderr: expect.not.stringContaining('FAIL'),
    });

    const programs = OUTPUTS.map(([name]) => `examples/${name}/index.ts`);
    const options = ['--strict', '--skipLibCheck', '--module', 'node16', '--outDir', 'built'];
    expect(await bin('tsc', ...options, ...programs)).toMatchObject({ status: 0, stdout: '' });
    for (const [name, output] of OUTPUTS) {
      const ran = await exec(process.execPath, [`built/${name}/index.js`], { cwd });
      expect(ran).toMatchObject({ status: 0, stdout: expect.stringMatching(output) });
    }
  });

  it('checks types', async () => {
    write(cwd, {
      'typo/typo.spec.ts': `import { fakeRunner } from '@openharness/sdk/testing';
        it('has a typo', () => void fakeRunner({ Coder: (request) => request.promt }));`,
      'typo/pipe.spec.ts': `import { type Harness, usage } from '@openharness/sdk';
        import { expectRun } from '@openharness/sdk/testing';
        import { map } from 'rxjs';
        declare const harness: Harness;
        expectRun(harness).pipe(usage()).pipe(map(({ total }) => total.cals));
        expectRun(harness, 'harness:question').pipe(map((question) => question.txt));`,
    });
    const { stderr } = await jestOn('typo');
    expect(stderr).toMatch(/'promt' does not exist on type 'AgentRequest'/);
    expect(stderr).toMatch(/'cals' does not exist on type 'Tally'/);
    expect(stderr).toMatch(/'txt' does not exist on type 'QuestionEvent'/);
  });
});
