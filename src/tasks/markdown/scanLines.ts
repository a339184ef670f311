import type MarkdownIt from 'markdown-it';
import { HarnessError, toError } from '../../events/HarnessError';
import { unsupported } from '../TaskFile';
import { findBrokenBlocks } from './findBrokenBlocks';

/** A line of a task file. `code` is fenced; `sample` is an indented block that prose introduces. */
export interface Line {
  kind: 'text' | 'heading' | 'code' | 'sample';
  /** Without comments. For a heading, its title. */
  text: string;
  /** A heading's level, from 1. */
  level?: number;
  /** For code, the line that opens it. */
  openedAt?: number;
  /** Its end is a guess: ours, or CommonMark's in a file whose fences do not pair up. */
  doubt?: 'mended' | 'unbalanced';
}

type Token = ReturnType<MarkdownIt['parse']>[number];
/** A block's token, the type of the token before it, and a heading's content. */
type Block = { token: Token; before?: string; after?: Token };

// Time and memory grow with lines and list items, and 10 MB can hold millions of either.
const MAX_ITEMS = 300_000;
// A list and its item are a level each.
const MAX_NESTING = 200;
const BLOCKS = new Set(['fence', 'code_block', 'html_block', 'heading_open']);
const FENCE = /^[\s>]*(`{3,}(?=[^`]*$)|~{3,}(?=[^~]*$))/;
const CHECKBOX = /^\s*(?:[-*+]|\d+[.)])\s+\[[ xX-]\]/;
const FRONT_MATTER = /^---[ \t]*\n[\w-]+:.*\n(?:(?:[\w-]+:|[ \t]|- (?!\[)).*\n){0,200}---[ \t]*$/my;

let parser: MarkdownIt | undefined;

/** Classifies each line, so that examples and comments are never taken for tasks. Release 0.1.0 mended no fence. */
export function scanLines(markdown: string, name: string, { mendsFences = true } = {}): Line[] {
  FRONT_MATTER.lastIndex = 0;
  // A no-break space after the hashes is a common slip, which looks like any other heading.
  const source = (mendsFences ? markdown.replace(/^(#{1,6})\u00A0/gm, '$1 ') : markdown)
    .replace(/^\uFEFF+/, '')
    .replace(/\r\n?/g, '\n')
    .replace(FRONT_MATTER, (matter) => matter.replace(/.+/g, ''));
  const texts = source.split('\n', MAX_ITEMS + 2);
  if (texts.length - (texts.at(-1) ? 0 : 1) > MAX_ITEMS) throw tooManyError(name, 'lines');
  const lines = texts.map((text): Line => ({ kind: 'text', text }));
  const { blocks = [], isUnbalanced = false } = mendsFences ? findBrokenBlocks(texts) : {};
  for (const { start, end, openedAt } of blocks) {
    lines
      .slice(start, end)
      .forEach((line) => Object.assign(line, { kind: 'code', openedAt, doubt: 'mended' }));
    texts.fill('', start, end);
  }
  const doubt = isUnbalanced ? 'unbalanced' : undefined;
  let unclosed: number | undefined;

  for (const { token, before, after } of parseBlocks(
    blocks.length > 0 ? texts.join('\n') : source,
    texts,
    name,
  )) {
    const [start, end] = token.map!;
    const block = lines.slice(start, end);
    if (token.type === 'heading_open') {
      if (token.level > 0) continue;
      block.forEach((line) => (line.text = ''));
      const level = Number(token.tag.slice(1));
      lines[start] = { kind: 'heading', text: after!.content.replaceAll('\n', ' '), level };
    } else if (token.type === 'code_block') {
      if (token.level > 0 || before !== 'paragraph_close') continue;
      for (const line of block) if (line.kind === 'text') line.kind = 'sample';
    } else if (token.type === 'fence') {
      // The end of a fence that its list item cut short is read as the start of the next one.
      const closed = block.length > 1 && closesFence(block.at(-1)!.text, token.markup);
      const fault = closed ? (token.info ? undefined : unclosed) : (unclosed ?? start);
      if (fault !== undefined) refuseIfHiding(block, name, fault, 'code fence');
      unclosed = closed ? undefined : start;
      block.forEach((line) =>
        Object.assign(line, { kind: 'code' }, mendsFences && { openedAt: start, doubt }),
      );
    } else if (/^\s*<pre\b/i.test(token.content)) {
      block.forEach((line) => (line.kind = 'code'));
    }
  }
  hideLooseExamples(lines, name, doubt);
  return lines;
}

function parseBlocks(source: string, texts: string[], name: string): Block[] {
  const { Parser } = require('./markdownIt') as typeof import('./markdownIt');
  // Quotes and tables are read by line: their rules are not linear on every input.
  const disabled = ['blockquote', 'table', 'reference'];
  parser ??= new Parser({ html: true, maxNesting: MAX_NESTING } as object).disable(disabled);
  const blocks: Block[] = [];
  let last: Token | undefined;
  let items = 0;
  // Tokens are filtered as they come: keeping those of a 10 MB list can take gigabytes.
  const push = (token: Token): void => {
    // Past its limit the parser skips the rest of the file in silence.
    if (last?.type === 'list_item_open' && last.level + 1 >= MAX_NESTING) {
      throw unsupported(name, last.map![0], `lists are nested ${MAX_NESTING / 2} deep`, 'Flatten them.');
    }
    if (token.type === 'list_item_open' && ++items > MAX_ITEMS) throw tooManyError(name, 'list items');
    if (last?.type === 'heading_open') blocks.at(-1)!.after = token;
    if (BLOCKS.has(token.type)) blocks.push({ token, before: last?.type });
    last = token;
  };
  try {
    parser.block.parse(source, parser, {}, Object.assign([], { push }));
  } catch (error) {
    // The parser's pattern for an HTML tag runs out of stack on one with a million attributes.
    if (toError(error).name !== 'RangeError') throw error;
    const longest = texts.reduce((best, text, at) => (text.length > texts[best]!.length ? at : best), 0);
    throw unsupported(name, longest, 'this line is too long to read', 'Shorten or remove it.');
  }
  return blocks;
}

function tooManyError(name: string, what: string): HarnessError {
  const message = `${name} is over the limit of ${MAX_ITEMS.toLocaleString('en')} ${what}. Split it into smaller files.`;
  return new HarnessError('TASK_FILE_TOO_LARGE', message);
}

/** Hides comments, and the fences that CommonMark does not see: indented too far, quoted, or inside HTML. */
function hideLooseExamples(lines: Line[], name: string, doubt: Line['doubt']): void {
  for (let at = 0; at < lines.length; at++) {
    const line = lines[at]!;
    if (line.kind === 'code') continue;
    const fence = line.kind === 'text' ? FENCE.exec(line.text)?.[1] : undefined;
    if (fence) {
      const end = findLineFrom(lines, at + 1, (text) => closesFence(text, fence));
      if (end === lines.length) refuseIfHiding(lines.slice(at), name, at, 'code fence');
      lines
        .slice(at, end + 1)
        .forEach((inside) => Object.assign(inside, { kind: 'code' }, doubt && { openedAt: at, doubt }));
      at = end;
    } else if (line.text.includes('<!--')) {
      hideComments(lines, at, name);
    }
  }
}

function hideComments(lines: Line[], at: number, name: string): void {
  const line = lines[at]!;
  let open = false;
  const rest = line.text.replace(/`[^`]*`|<!--.*?(-->|$)/gs, (found, end?: string) => {
    open = end === '';
    return end === undefined ? found : '';
  });
  if (open) {
    // After text, `<!--` may be only a mention: it counts if it is closed before a blank line.
    const inline = rest.trim() !== '';
    const stop = inline ? /-->|<!--|^\s*$/ : /-->/;
    const end = findLineFrom(lines, at + 1, (text) => stop.test(text));
    const closing = lines[end]?.text ?? '';
    const close = closing.indexOf('-->');
    if (inline && (close < 0 || closing.slice(0, close).includes('<!--'))) return;
    if (close < 0) refuseIfHiding(lines.slice(at), name, at, 'comment');
    lines.fill({ kind: 'text', text: '' }, at + 1, end);
    if (close >= 0)
      lines[end] = { kind: 'text', text: keepVisible(closing, closing.slice(close + 3), name, end) };
  }
  line.text = keepVisible(line.text, rest, name, at);
}

/** Ticking takes the first bracket of a line for its box, so no comment may precede a box. */
function keepVisible(whole: string, rest: string, name: string, at: number): string {
  const box = /^[\s>*+•\d.)-]*\[[^\]]{0,4}\]/.exec(rest)?.[0];
  if (box === undefined || whole.startsWith(box)) return rest.trimEnd();
  throw unsupported(name, at, 'a comment stands before this checkbox', 'Move it to a line of its own.');
}

function findLineFrom(lines: Line[], from: number, fits: (text: string) => boolean): number {
  let at = from;
  while (at < lines.length && !fits(lines[at]!.text)) at++;
  return at;
}

function closesFence(text: string, fence: string): boolean {
  return /^[\s>]*(`+|~+)\s*$/.exec(text)?.[1]!.startsWith(fence) ?? false;
}

function refuseIfHiding(lines: Line[], name: string, at: number, what: string): void {
  if (!lines.some((line) => CHECKBOX.test(line.text))) return;
  const remedy = 'Close it, and indent all of it alike.';
  throw unsupported(name, at, `this ${what} is not closed, and hides checkboxes below it`, remedy);
}
