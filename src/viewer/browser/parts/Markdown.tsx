import type MarkdownIt from 'markdown-it';
import ParserBlock from 'markdown-it/lib/parser_block.mjs';
import type Token from 'markdown-it/lib/token.mjs';
import { type ComponentChild, h, type VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { Inline, Paged } from './widgets';

// Only the parser of blocks is used: the whole library would double the size of the page.
const block = new ParserBlock();
block.ruler.disable(['reference', 'html_block']);
const parser = { block, options: { maxNesting: 100 } } as unknown as MarkdownIt;

/** A document or a verdict. It becomes elements of the parser's few kinds and text, and never HTML. */
export function Markdown({ text }: { text: string }): VNode {
  const blocks = useMemo(() => renderBlocks(text), [text]);
  return (
    <div class="markdown">
      <Paged items={blocks} size={200}>
        {(one) => one}
      </Paged>
    </div>
  );
}

function renderBlocks(text: string): ComponentChild[] {
  const tokens: Token[] = [];
  block.parse(text.replace(/\r\n?/g, '\n'), parser, {}, tokens);
  const outer: { opening: Token; siblings: ComponentChild[] }[] = [];
  let children: ComponentChild[] = [];
  for (const token of tokens) {
    if (token.nesting === 0) children.push(renderLeaf(token, outer.at(-2)?.opening.tag === 'li'));
    else if (token.nesting === 1) {
      outer.push({ opening: token, siblings: children });
      children = [];
    } else {
      const { opening, siblings } = outer.pop()!;
      siblings.push(renderBlock(opening, children));
      children = siblings;
    }
  }
  return children;
}

function renderBlock(opening: Token, children: ComponentChild[]): VNode {
  const [, level] = /^h(\d)$/.exec(opening.tag) ?? [];
  // A document's headings lie below the page's own.
  const tag = level ? `h${Math.min(Number(level) + 3, 6)}` : opening.tag;
  return h(tag, { start: opening.attrGet('start') ?? undefined }, children) as VNode;
}

function renderLeaf({ type, content }: Token, isInList: boolean): VNode {
  if (type === 'hr') return <hr />;
  if (type !== 'inline') return <pre>{content.trimEnd()}</pre>;
  return <Inline text={isInList ? content.replace(/^\[ \] /, '☐ ').replace(/^\[x\] /i, '☑ ') : content} />;
}
