// Bundles the web timeline, so that users install nothing for it.
import { readFileSync } from 'node:fs';
import { build } from 'esbuild';

const notice = `/*! This page bundles Open Harness (MIT), RxJS (Apache-2.0: www.apache.org/licenses/LICENSE-2.0;
copyright Google, Inc., Netflix, Inc., Microsoft Corp. and contributors), tslib (0BSD) and Preact:

${readFileSync('node_modules/preact/LICENSE', 'utf8')}*/`;

// The operators share files with code for Node, which the page never calls.
const withoutNode = {
  name: 'without-node',
  setup: (bundle) => bundle.onResolve({ filter: /^node:/ }, () => ({ external: true, sideEffects: false })),
};

const { metafile } = await build({
  entryPoints: ['src/viewer/browser/main.tsx'],
  outdir: 'dist/viewer/bundle',
  bundle: true,
  minify: true,
  target: 'es2022',
  banner: { js: notice },
  plugins: [withoutNode],
  metafile: true,
});

const needed = Object.values(metafile.outputs).flatMap(({ imports }) => imports.map(({ path }) => path));
if (needed.length > 0) throw new Error(`The page uses ${needed.join(', ')}, which no browser has.`);
