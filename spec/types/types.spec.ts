import { cpSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import ts from 'typescript';
import { folder } from '../support/folders';

const root = join(__dirname, '../..');

/** A user's project: the fixtures, and the package's declarations as its build emits them. */
function install() {
  const project = folder({ 'package.json': '{}' });
  const sdk = join(project, 'node_modules/@openharness/sdk');
  cpSync(join(__dirname, 'fixtures'), project, { recursive: true });
  cpSync(join(root, 'package.json'), join(sdk, 'package.json'));

  const { dependencies, peerDependencies } = require('../../package.json');
  for (const name of Object.keys({ ...dependencies, ...peerDependencies, '@types/node': '' })) {
    mkdirSync(dirname(join(project, 'node_modules', name)), { recursive: true });
    symlinkSync(join(root, 'node_modules', name), join(project, 'node_modules', name));
  }

  const { config } = ts.readConfigFile(join(root, 'tsconfig.json'), ts.sys.readFile);
  const { options } = ts.parseJsonConfigFileContent(config, ts.sys, root);
  ts.createProgram([join(root, 'src/index.ts')], {
    ...options,
    outDir: join(sdk, 'dist'),
    emitDeclarationOnly: true,
  }).emit();
  return project;
}

/** The compiler's complaints, by file. */
function compile(project) {
  const files = [project, join(project, 'refused')].flatMap((dir) =>
    readdirSync(dir)
      .filter((name) => name.endsWith('.ts'))
      .map((name) => join(dir, name)),
  );
  const program = ts.createProgram(files, {
    strict: true,
    declaration: true,
    skipLibCheck: false,
    skipDefaultLibCheck: true,
    experimentalDecorators: true,
    target: ts.ScriptTarget.ES2022,
    module: ts.ModuleKind.Node16,
    lib: ['lib.es2022.d.ts'],
    types: ['node'],
    typeRoots: [join(project, 'node_modules/@types')],
  });
  const complaints = Object.fromEntries(files.map((file) => [relative(project, file), []]));
  complaints.libraries = [];
  for (const { file, start, messageText } of ts.getPreEmitDiagnostics(program)) {
    const name = file ? relative(project, file.fileName) : '';
    const line = file ? file.getLineAndCharacterOfPosition(start).line + 1 : 0;
    (complaints[name] ?? complaints.libraries).push(
      `${name}:${line} ${ts.flattenDiagnosticMessageText(messageText, ' ')}`,
    );
  }
  return complaints;
}

describe("in a user's project", () => {
  let complaints;
  beforeAll(() => void (complaints = compile(install())));

  it.each([
    ['the declarations compile without skipLibCheck', 'libraries'],
    ['agents, state, input and result are inferred, or given as three generics', 'inference.ts'],
    ['selectors narrow, also to events merged into CustomEvents', 'selectors.ts'],
    ['whole workflows compile, with run and with execute', 'workflows.ts'],
    ['what the API returns can be exported with declarations on', 'exported.ts'],
  ])('%s', (_, file) => expect(complaints[file]).toEqual([]));

  it.each([
    ['mistypedAgent', "Property 'plannner' does not exist"],
    ['asyncState', 'State factory must be synchronous'],
    ['asyncStateWithInput', 'State factory must be synchronous'],
    ['runBesideExecute', /not assignable to type '(undefined|never)'/],
    ['noBody', /Property '(run|execute)' is missing/],
    ['missingInput', 'Expected 1-2 arguments, but got 0'],
    ['wrongInput', "not assignable to parameter of type 'number'"],
    ['wrongOverride', "'codr' does not exist"],
    ['wrongField', "Property 'id' does not exist"],
    ['wrongEventData', "'string' is not assignable to type 'number'"],
    ['undeclaredType', 'have no overlap'],
    ['anyForString', 'Expected 2 arguments'],
  ])('%s does not compile', (name, reason) => {
    expect(complaints[`refused/${name}.ts`]).toHaveLength(1);
    expect(complaints[`refused/${name}.ts`][0]).toMatch(reason);
  });
});
