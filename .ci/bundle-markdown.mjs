// Puts markdown-it and the packages that it uses into one file, with their licences.
import { appendFileSync, readdirSync, readFileSync } from 'node:fs';
import { build } from 'esbuild';

const outfile = 'dist/tasks/markdown/markdownIt.js';
const { metafile } = await build({
  entryPoints: ['src/tasks/markdown/markdownIt.ts'],
  outfile,
  bundle: true,
  platform: 'node',
  target: 'node20',
  metafile: true,
});

const folders = Object.keys(metafile.inputs).flatMap((path) => /.*node_modules\/[^/]+/.exec(path) ?? []);
for (const folder of new Set(folders)) {
  const { name, version } = JSON.parse(readFileSync(`${folder}/package.json`, 'utf8'));
  const licence = readdirSync(folder).find((file) => /^licen[cs]e/i.test(file));
  appendFileSync(outfile, `\n/*! ${name} ${version}\n\n${readFileSync(`${folder}/${licence}`, 'utf8')}*/\n`);
}
