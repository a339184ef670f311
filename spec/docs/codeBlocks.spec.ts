import { join } from 'node:path';
import ts from 'typescript';
import { read, ROOT } from '../support/exec';
import { blocksOf, PAGES } from './pages';

const OPTIONS = {
  strict: true,
  skipLibCheck: true,
  target: ts.ScriptTarget.ES2022,
  module: ts.ModuleKind.Node16,
  moduleDetection: ts.ModuleDetectionKind.Force,
  lib: ['lib.es2023.d.ts'],
  types: ['node', 'jest'],
  typeRoots: [join(ROOT, 'node_modules/@types')],
};

const host = ts.createCompilerHost(OPTIONS);
const parsed = new Map();

/**
 * Each block is a program of its own, so that none can lean on what another declares or merges in. It can import
 * only the files that its page has the reader save.
 */
function complaintsAbout(code, saved) {
  // Within the package, its own name resolves through `exports` to the built declarations.
  const path = join(ROOT, 'block.mts');
  const files = new Map<string, string>([...saved, [path, code]]);
  const program = ts.createProgram([path], OPTIONS, {
    ...host,
    fileExists: (name) => files.has(name) || host.fileExists(name),
    getSourceFile(name, options) {
      if (files.has(name)) return ts.createSourceFile(name, files.get(name), options);
      if (!parsed.has(name)) parsed.set(name, host.getSourceFile(name, options));
      return parsed.get(name);
    },
  });
  return ts
    .getPreEmitDiagnostics(program, program.getSourceFile(path))
    .map(({ file, start, messageText }) => ({
      line: file ? file.getLineAndCharacterOfPosition(start).line : 0,
      message: ts.flattenDiagnosticMessageText(messageText, ' '),
    }));
}

function errorsIn(page, markdown) {
  const blocks = blocksOf(markdown).filter(({ language }) => /^(ts|typescript)\b/i.test(language));
  const saved = blocks.filter(({ file }) => file).map(({ file, content }) => [join(ROOT, file), content]);
  return blocks.flatMap((block) =>
    complaintsAbout(block.content, saved).map(
      ({ line, message }) => `${page}:${block.line + 1 + line} ${message}`,
    ),
  );
}

it.each(PAGES)('%s has only TypeScript that compiles by itself', (page) => {
  expect(errorsIn(page, read(ROOT, page))).toEqual([]);
});

it('names the page and the line of a block that misuses the package, or leans on another', () => {
  const blocks = ["import { shellRunner } from '@openharness/sdk';\nshellRunner(1);", 'shellRunner;'];
  expect(errorsIn('page.md', blocks.map((code) => `\`\`\`ts\n${code}\n\`\`\`\n`).join('\n'))).toEqual([
    expect.stringMatching(/^page.md:3 .*'number' is not assignable/),
    "page.md:7 Cannot find name 'shellRunner'.",
  ]);
});
