import { countColumns } from './countColumns';

/** Lines of code, from `start` up to `end`. */
interface Block {
  start: number;
  end: number;
  openedAt: number;
}

interface OpenFence {
  start: number;
  fence: string;
  indent: number;
  isBroken: boolean;
  hasHeredoc: boolean;
}

const FENCE = /^(\s*(?:[-*+] +|\d{1,9}[.)] +)?)(`{3,}(?=[^`]*$)|~{3,}(?=[^~]*$))(.*)/;
const HEREDOC = /<<-? ?(['"]?)([A-Z]\w{1,30})\1\s*$/;
const CHECKBOX = /^\s*(?:[-*+]|\d+[.)])\s+\[.\]/;
const MAX_HEREDOC = 200;

/**
 * Finds the code that CommonMark would end sooner than its author meant, and then read inside out: a fence with
 * another inside it, a fence in a list item with lines at the margin, and a heredoc with no fence. If the file
 * `isUnbalanced`, some fence has no partner, and any block of code may be wrong.
 */
export function findBrokenBlocks(texts: readonly string[]): { blocks: Block[]; isUnbalanced: boolean } {
  const blocks: Block[] = [];
  const open: OpenFence[] = [];
  let isInComment = false;

  for (let at = 0; at < texts.length; at++) {
    const text = texts[at]!;
    const top = open.at(-1);
    isInComment ||= !top && /^\s*<!--/.test(text);
    if (isInComment) {
      isInComment = !text.includes('-->');
      continue;
    }
    const [, margin = /^\s*/.exec(text)![0], fence, info = ''] = FENCE.exec(text) ?? [];
    const indent = countColumns(margin);
    if (top && indent < top.indent && text.trim() !== '') {
      // The next task ends the list item, and with it a fence that was never closed.
      if (CHECKBOX.test(text) && !top.hasHeredoc && open.length === 1) {
        open.pop();
        continue;
      }
      top.isBroken = true;
    }

    if (fence && (!top || (fence.startsWith(top.fence) && indent < top.indent + 4))) {
      if (!top || info.trim() !== '') {
        if (top) top.isBroken = true;
        open.push({ start: at, fence, indent, isBroken: false, hasHeredoc: false });
      } else if (open.pop()!.isBroken) {
        while (blocks.length > 0 && blocks.at(-1)!.start > top.start) blocks.pop();
        blocks.push({ start: top.start, end: at + 1, openedAt: top.start });
      }
    } else if (top) {
      top.hasHeredoc ||= text.includes('<<');
    } else {
      const end = findHeredocEnd(texts, at);
      if (end > at) blocks.push({ start: at + 1, end: end + 1, openedAt: at });
      at = end;
    }
  }
  return { blocks, isUnbalanced: open.length > 0 };
}

/** The last line of the heredoc that this line opens, with the line that closes its `$(`. Otherwise, this line. */
function findHeredocEnd(texts: readonly string[], at: number): number {
  const word = texts[at]!.includes('<<') && HEREDOC.exec(texts[at]!)?.[2];
  const length = word ? texts.slice(at, at + MAX_HEREDOC).findIndex((text) => text.trim() === word) : 0;
  if (length <= 0) return at;
  return at + length + (texts[at + length + 1]?.trimStart().startsWith(')') ? 1 : 0);
}
