import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { folder } from '../support/folders';
import { describeWith, programPath } from '../support/programs';

const ROOT = join(__dirname, '..', '..');
const TSX = ['--require', require.resolve('tsx/cjs')];

const PROGRAM = `
import { Agent, defineHarness, Monologue } from ${JSON.stringify(join(ROOT, 'src'))};
import { type Observable, of } from ${JSON.stringify(join(ROOT, 'node_modules', 'rxjs'))};

let decorators = '';
const probe = (...args: unknown[]): void => {
  decorators = typeof args[1] === 'string' ? 'legacy' : 'standard';
};

class Reader extends Agent {
  @probe
  @Monologue()
  async read(file: string): Promise<string> {
    await null;
    return this.ask(file);
  }

  @Monologue({ minBufferSize: 1 })
  read$(file: string): Observable<string> {
    return this.ask$(file);
  }
}

const told: string[] = [];
void defineHarness({
  agents: { reader: Reader },
  runner: ({ prompt }) => of({ kind: 'session_end', output: prompt }),
  run: async ({ agents }) => agents.reader.read$((await agents.reader.read('a')) + 'b'),
})
  .create()
  .on('narrative', ({ text }) => told.push(text))
  .run()
  .then(({ result }) => console.log(JSON.stringify({ decorators, told, result })));
`;

describe.each(['legacy', 'standard'])('@Monologue under %s decorators', (decorators) => {
  const compilerOptions = {
    target: 'es2022',
    lib: ['es2023'],
    module: 'node16',
    strict: true,
    skipLibCheck: true,
    types: ['node'],
    typeRoots: [join(ROOT, 'node_modules', '@types')],
    rootDir: '/',
    outDir: 'out',
    experimentalDecorators: decorators === 'legacy',
  };
  const project = () =>
    folder({ 'main.ts': PROGRAM, 'tsconfig.json': JSON.stringify({ compilerOptions, files: ['main.ts'] }) });
  const run = (cwd, program, ...args) =>
    execFileSync(program, args, { cwd, encoding: 'utf8', env: { HOME: cwd, TMPDIR: cwd } });
  const expected = { decorators, told: ["I'm done: a", "I'm done: ab"], result: 'ab' };

  it('compiles and narrates with tsc', () => {
    const dir = project();
    run(dir, process.execPath, require.resolve('typescript/lib/tsc'));
    // Here tsx only loads the library's source, which the compiled program imports.
    expect(JSON.parse(run(dir, process.execPath, ...TSX, join('out', dir, 'main.js')))).toEqual(expected);
  });

  it('narrates with tsx', () => {
    expect(JSON.parse(run(project(), process.execPath, ...TSX, 'main.ts'))).toEqual(expected);
  });

  describeWith('bun')('with bun', () => {
    it('narrates', () => {
      expect(JSON.parse(run(project(), programPath('bun'), '--no-install', 'main.ts'))).toEqual(expected);
    });
  });
});
