import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import MarkdownIt from 'markdown-it';
import { ROOT } from '../support/exec';

export const PAGES = [
  'README.md',
  ...readdirSync(join(ROOT, 'docs'), { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];

export const tokensOf = (markdown) => new MarkdownIt({ html: true }).parse(markdown, {});

/** A page's fenced blocks. One that follows the words "Save this as `NAME`:" has that name as its `file`. */
export function blocksOf(markdown) {
  const tokens = tokensOf(markdown);
  return tokens.flatMap(({ type, info, content, map }, index) => {
    if (type !== 'fence') return [];
    const file = /Save this as `([^`]+)`:$/.exec(tokens[index - 2]?.content ?? '')?.[1];
    return { language: info.trim(), content, file, line: map[0] + 1 };
  });
}
