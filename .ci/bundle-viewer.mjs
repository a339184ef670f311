// Bundles the web timeline, so that users install nothing for it.
import { readFileSync } from 'node:fs';
import { build } from 'esbuild';

const licences = ['preact', 'markdown-it', '@jest/diff-sequences'].map(
  (name) => `${name}:\n\n${readFileSync(`node_modules/${name}/LICENSE`, 'utf8')}`,
);
const notice = `/*! This page bundles Open Harness (MIT), RxJS (Apache-2.0: www.apache.org/licenses/LICENSE-2.0;
copyright Google, Inc., Netflix, Inc., Microsoft Corp. and contributors), tslib (0BSD) and these:

${licences.join('\n')}*/`;

// The page shares files with code that it never calls: ours for Node, and markdown-it's for entities and URLs.
const withoutUnused = {
  name: 'without-unused',
  setup(bundle) {
    bundle.onResolve({ filter: /^(node:|entities$|mdurl$)/ }, () => ({ external: true, sideEffects: false }));
    // Markdown.tsx turns these two rules off.
    bundle.onLoad({ filter: /rules_block.(reference|html_block)\.mjs$/ }, () => ({
      contents: 'export default null',
    }));
  },
};

const { metafile } = await build({
  entryPoints: ['src/viewer/browser/main.tsx'],
  outdir: 'dist/viewer/bundle',
  bundle: true,
  minify: true,
  target: 'es2022',
  banner: { js: notice },
  plugins: [withoutUnused],
  metafile: true,
});

const needed = Object.values(metafile.outputs).flatMap(({ imports }) => imports.map(({ path }) => path));
if (needed.length > 0) throw new Error(`The page uses ${needed.join(', ')}, which is left out of it.`);
