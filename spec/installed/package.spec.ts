import { readdirSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { exec, filesOf, read, ROOT, SAMPLE } from '../support/exec';
import { folder, git, repository, write } from '../support/folders';
import { installed, installedFromGit, tarball } from '../support/installed';
import { claudeEnv, describeWith, programPath } from '../support/programs';
import { sampleScript } from '../support/sampleScript';
import { startStandInModel } from '../support/standInModel';
import { IMPORTS, MAIN, OUTCOME, REQUIRES } from './userProgram';

const PACKAGE = 'node_modules/@openharness/sdk';
const tool = (name) => join(ROOT, 'node_modules/.bin', name);

let fromTarball;
beforeAll(async () => void (fromTarball = await installed()));

describe.each([
  ['a tarball', () => fromTarball],
  ['a git URL', installedFromGit],
])('installed from %s', (_, install) => {
  let project;
  beforeAll(async () => void (project = await install()));

  async function expectToLoad(runtime, name, head) {
    write(project, {
      [name]: `${head}${MAIN}\nmain().then((outcome) => console.log(JSON.stringify(outcome)));`,
    });
    const { stdout, ...exit } = await exec(runtime, [name], { cwd: project });
    expect(exit).toEqual({ status: 0, stderr: '' });
    expect(JSON.parse(stdout)).toEqual(OUTCOME);
  }

  describeWith('claude')('the command', () => {
    it('does the sample project through Claude Code, and replays that with no agent', async () => {
      const harness = join(project, 'node_modules/.bin/harness');
      const model = await startStandInModel(sampleScript());
      const [cwd, copy, recording] = [repository(SAMPLE), folder(SAMPLE), join(folder(), 'run.jsonl')];

      const env = claudeEnv(model.url, folder());
      const live = await exec(harness, ['run', 'tasks.md', '--record', recording], { cwd, env }).finally(
        model.close,
      );
      expect(live).toMatchObject({ status: 0, stdout: expect.stringContaining("💭 [Coder] I'll") });
      expect(read(cwd, 'tasks.md')).toBe(SAMPLE['tasks.md'].replaceAll('[ ]', '[x]'));
      expect((await exec(process.execPath, ['--test'], { cwd })).stdout).toMatch(/pass 5/);

      const replay = await exec(harness, ['run', 'tasks.md', '--replay', recording], { cwd: copy });
      expect(replay.status).toBe(0);
      expect(filesOf(copy)).toEqual(filesOf(cwd));

      expect(await exec(harness, ['view', '--out', 'run.html'], { cwd })).toMatchObject({ status: 0 });
      expect(read(cwd, 'run.html')).toContain('This page bundles Open Harness');
    });
  });

  it.each([
    ['import', process.execPath, 'program.mjs', IMPORTS],
    ['require', process.execPath, 'program.cjs', REQUIRES],
    ['tsx, as CommonJS', tool('tsx'), 'program.ts', IMPORTS],
    ['tsx, as an ES module', tool('tsx'), 'program.mts', IMPORTS],
  ])('gives every export of every entry point by %s', (_, ...how) => expectToLoad(...how));

  describeWith('bun')('under bun', () => {
    it('gives them too', () => expectToLoad(programPath('bun'), 'program.ts', IMPORTS));
  });

  it('keeps the run bit of each script', () => {
    const scripts = git(ROOT, 'ls-files', 'src/*.sh').trimEnd().split('\n');
    const canRun = (path) => (statSync(path).mode & 0o111) === 0o111;
    const shipped = scripts
      .filter((path) => statSync(join(ROOT, path)).mode & 0o100)
      .flatMap((path) => [path.replace('src', 'dist'), ...(path.startsWith('src/plugin') ? [path] : [])]);
    expect(shipped).toContain('dist/runners/agent-harnesses/claude.sh');
    expect(shipped.filter((path) => !canRun(join(project, PACKAGE, path)))).toEqual([]);
  });

  it('pulls in no agent program, Redis client or OpenTelemetry, and runs no install script', () => {
    const packages = Object.entries<{ hasInstallScript?: true }>(
      JSON.parse(read(project, 'node_modules/.package-lock.json')).packages,
    );
    expect(packages.map(([path]) => path)).toContain('node_modules/rxjs');
    const unwanted = /anthropic|claude|openai|codex|cursor|redis|bullmq|opentelemetry/;
    expect(packages.filter(([path, about]) => unwanted.test(path) || about.hasInstallScript)).toEqual([]);
  });

  it('adds up to under 15 MB', () => {
    const bytes = readdirSync(join(project, 'node_modules'), { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .reduce((sum, { parentPath, name }) => sum + statSync(join(parentPath, name)).size, 0);
    process.stderr.write(`A default install holds ${(bytes / 1e6).toFixed(1)} MB.\n`);
    expect(bytes).toBeLessThan(15e6);
  });

  if (install === installedFromGit) {
    it('holds the same files as the tarball', () => {
      const paths = (dir) => Object.keys(filesOf(join(dir, PACKAGE)));
      expect(paths(project)).toEqual(paths(fromTarball));
    });
  }
});

describe('the types', () => {
  // Each refusal shows that an entry point's types are found, and are not `any`.
  const typed = `${IMPORTS}${MAIN}
    const outcome: Promise<{ summaries: string[] }> = main();
    // @ts-expect-error
    const wrong: Promise<{ summaries: number[] }> = main();
    // @ts-expect-error
    reply('Done', { delay: 'long' });
    // @ts-expect-error
    claudeSdkRunner(1, 2);
    // @ts-expect-error
    otelSink({ captureContent: 'yes' });
    // @ts-expect-error
    queueRunner({ url: 6379 });`;

  it.each([
    ['node16', '--module node16 typed.cts typed.mts'],
    ['bundler', '--module esnext --moduleResolution bundler typed.ts'],
    // Under node10, TypeScript 6 cannot find a file that inversify imports for its side effects.
    [
      'node10',
      '--module commonjs --moduleResolution node10 --ignoreDeprecations 6.0 --noUncheckedSideEffectImports false typed.ts',
    ],
  ])('are right under %s resolution, with no optional peer and no skipLibCheck', async (_, flags) => {
    write(fromTarball, { 'typed.ts': typed, 'typed.cts': typed, 'typed.mts': typed });
    const node = ['--typeRoots', join(ROOT, 'node_modules/@types'), '--types', 'node', '--lib', 'es2022'];
    const args = ['--noEmit', '--strict', '--skipDefaultLibCheck', ...node, ...flags.split(' ')];
    const { stdout } = await exec(tool('tsc'), args, { cwd: fromTarball });
    // Only `/otel` names its peer's types outright.
    expect(stdout.trimEnd().split('\n')).toEqual([
      expect.stringMatching(/otelSink\.d\.ts.*Cannot find module '@opentelemetry\/api'/),
    ]);
  });
});

describeWith('publint', 'attw')('the tarball', () => {
  it.each([
    ['publint', ['run', '--strict']],
    ['attw', ['--no-definitely-typed']],
  ])('passes %s', async (name, flags) => {
    const args = [...flags, basename(tarball())];
    const { status, stdout, stderr } = await exec(programPath(name), args, { cwd: fromTarball });
    expect(status && stdout + stderr).toBe(0);
  });
});
