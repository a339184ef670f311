import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { read, ROOT } from '../support/exec';
import { folder } from '../support/folders';
import { PAGES, tokensOf } from './pages';

/** The anchors that GitHub gives to a page's headings. */
function anchorsOf(path) {
  const tokens = tokensOf(readFileSync(path, 'utf8'));
  const slugs = tokens
    .filter((_, index) => tokens[index - 1]?.type === 'heading_open')
    .map(({ children }) => children.map(({ content }) => content).join(''))
    .map((text) =>
      text
        .toLowerCase()
        .replace(/[^\p{L}\p{N} _-]/gu, '')
        .replaceAll(' ', '-'),
    );
  return slugs.map((slug, index) => {
    const before = slugs.slice(0, index).filter((other) => other === slug).length;
    return before ? `${slug}-${before}` : slug;
  });
}

function brokenLinks(root, page) {
  const resolves = (link) => {
    const [file, anchor] = link.split('#').map(decodeURIComponent);
    const path = join(root, file ? join(dirname(page), file) : page);
    return existsSync(path) && (!anchor || !path.endsWith('.md') || anchorsOf(path).includes(anchor));
  };
  let line;
  return tokensOf(read(root, page)).flatMap(({ map, children }) => {
    line = map ? map[0] + 1 : line; // A table's cell has only the line of its row.
    return (children ?? [])
      .map((token) => token.attrGet('href') ?? token.attrGet('src'))
      .filter((link) => link && !/^[a-z]+:/.test(link) && !resolves(link))
      .map((link) => `${page}:${line} ${link}`);
  });
}

it.each(PAGES)('%s links only to files and headings that exist', (page) => {
  expect(brokenLinks(ROOT, page)).toEqual([]);
});

it('names a missing file, picture or heading', () => {
  const root = folder({
    'a.md':
      '# A\n\n[1](b.md#the-on-call) [2](#a) [3](c.md) [4](#b)\n\n| x |\n| - |\n| ![5](c.png) [6](b.md#a) |\n',
    'b.md': '## The `on()` call\n',
  });
  expect(brokenLinks(root, 'a.md')).toEqual(['a.md:3 c.md', 'a.md:3 #b', 'a.md:7 c.png', 'a.md:7 b.md#a']);
});
