import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { diffLines, type PatchFile, type PatchLine } from '../model/diffLines';
import { textOf } from '../model/textOf';
import { Fold } from './Fold';
import { Paged } from './Paged';

const OPEN_FILES = 5;
const LONGEST_LINE = 2000;

export function Diff({ patch }: { patch: string }): VNode {
  const files = useMemo(() => diffLines(textOf(patch)), [patch]);
  return (
    <Paged items={files} size={50}>
      {(file, index) => (
        <Fold title={titleOf(file)} isOpen={index < OPEN_FILES}>
          {() => (
            <div class="diff">
              <Paged items={file.lines} size={100}>
                {lineOf}
              </Paged>
            </div>
          )}
        </Fold>
      )}
    </Paged>
  );
}

function titleOf({ path, lines }: PatchFile): VNode {
  const count = (kind: PatchLine['kind']): number => lines.filter((line) => line.kind === kind).length;
  return (
    <>
      <i class="dot changes" />
      <code>{path}</code>
      <small class="complete">+{count('added')}</small>
      <small class="failed">−{count('removed')}</small>
    </>
  );
}

function lineOf({ kind, text, number }: PatchLine): VNode {
  const Tag = kind === 'added' ? 'ins' : kind === 'removed' ? 'del' : 'span';
  return (
    <div class={kind} data-number={number}>
      <Tag>{text.length > LONGEST_LINE ? `${text.slice(0, LONGEST_LINE)}…` : text}</Tag>
    </div>
  );
}
