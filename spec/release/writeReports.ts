// Writes the reports of the public API and the command line, from dist/, into spec/release/reports or the given folder.
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { basename, join, relative, resolve } from 'node:path';

const root = join(__dirname, '..', '..');
const target = resolve(process.argv[2] ?? join(__dirname, 'reports'));
const NOTE = 'Written by `npm run reports`. A change here is a change for users.';

/** One namespace for each entry point, then each declaration that a user can reach from them, once. */
function apiReport(scratch) {
  const { Extractor, ExtractorConfig } = createRequire(join(root, 'spec/programs/'))(
    '@microsoft/api-extractor',
  );
  const entries = Object.entries<{ types?: string }>(require('../../package.json').exports).flatMap(
    ([path, { types }]) => {
      if (!types) return [];
      const from = relative(scratch, join(root, types)).replace(/\.d\.ts$/, '');
      return `export * as ${path === '.' ? 'sdk' : `sdk_${basename(path).replace('-', '_')}`} from '${from}';`;
    },
  );
  const entry = join(scratch, 'entryPoints.d.ts');
  writeFileSync(entry, entries.join('\n'));

  const silent = { default: { logLevel: 'none' } };
  const compilerOptions = { strict: true, module: 'node16', lib: ['es2023'], types: ['node'] };
  const config = ExtractorConfig.prepare({
    packageJsonFullPath: join(root, 'package.json'),
    configObject: {
      projectFolder: root,
      mainEntryPointFilePath: entry,
      newlineKind: 'lf',
      compiler: { overrideTsconfig: { compilerOptions, files: [entry] } },
      apiReport: {
        enabled: true,
        reportFileName: 'sdk',
        reportFolder: scratch,
        reportTempFolder: join(scratch, 'draft'),
        includeForgottenExports: true,
      },
      messages: { extractorMessageReporting: silent, tsdocMessageReporting: silent },
    },
  });
  const { succeeded } = Extractor.invoke(config, {
    localBuild: true,
    messageCallback: (message) => void (message.handled = message.category === 'console'),
  });
  if (!succeeded) throw new Error('API Extractor failed. Its messages are above.');

  const [, declarations] = /```ts\n([^]*)```/.exec(readFileSync(join(scratch, 'sdk.api.md'), 'utf8'));
  // Neither a comment nor the order of exports is API.
  const plain = declarations
    .replace(/^ *(\/\/.*|\/\*\*[^]*?\*\/)\n/gm, '')
    .replace(/(?<= export \{\n)[^}]*(?=\n +\})/g, (names) => names.split(',\n').sort().join(',\n'));
  return `# Public API\n\n${NOTE}\n\n\`\`\`ts\n${plain.trim()}\n\`\`\`\n`;
}

/** Each command's arguments and flags. The wording of their help is free to change. */
function cliReport() {
  const line = (name, { defaultValue, argChoices, envVar, mandatory }) =>
    [
      `- \`${name}\``,
      mandatory && 'required',
      argChoices && `one of ${argChoices.join(', ')}`,
      defaultValue !== undefined && `default ${JSON.stringify(defaultValue)}`,
      envVar && `or $${envVar}`,
    ]
      .filter(Boolean)
      .join('; ');
  const argumentOf = (one) => {
    const name = `${one.name()}${one.variadic ? '...' : ''}`;
    return line(one.required ? `<${name}>` : `[${name}]`, one);
  };
  const sectionsOf = (command, parent = '') => {
    const name = `${parent}${[command.name(), ...command.aliases()].join('|')}`;
    const flags = command.options.map((option) => line(option.flags, option)).sort();
    const lines = [...command.registeredArguments.map(argumentOf), ...flags];
    return [
      `## ${name}`,
      lines.join('\n'),
      ...command.commands.flatMap((one) => sectionsOf(one, `${name} `)),
    ];
  };
  const { program } = require(join(root, 'dist/cli/program.js'));
  return `${['# Command line', NOTE, ...sectionsOf(program())].filter(Boolean).join('\n\n')}\n`;
}

const scratch = mkdtempSync(join(tmpdir(), 'harness-reports-'));
try {
  mkdirSync(target, { recursive: true });
  writeFileSync(join(target, 'api.md'), apiReport(scratch));
  writeFileSync(join(target, 'cli.md'), cliReport());
} finally {
  rmSync(scratch, { recursive: true });
}
