import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { splitPatch } from '../../../git/splitPatch';
import { type FileChange, netChange } from '../diff/netChange';
import type { ShownLine } from '../diff/showLines';
import { toLine, toText } from '../model/labels';
import type { Draft, Loss, TaskWork } from '../model/TaskWork';
import { Fold, Paged, Path, Section, Text } from './widgets';

const OPEN_FILES = 5;
const MAX_LINE_LENGTH = 2000;

const LOSSES: Record<Loss, string> = {
  conflict: 'It conflicted with other changes',
  undone: 'Its merge was undone',
  'set aside': 'It was set aside when the task failed or was skipped',
  unmerged: 'It was never merged',
};

/** What a task changed over all its attempts, and the work that was thrown away. */
export function TaskChanges({ work, isFolded }: { work: TaskWork; isFolded: boolean }): VNode {
  const { patches, thrownAway, drafts } = work;
  const isPending = drafts.some((draft) => draft.isPending && !draft.loss);
  return (
    <>
      {patches.length > 0 && (
        <Section title={isPending ? 'Net change, not merged yet' : 'Net change'}>
          <Diff patches={patches} isFolded={isFolded} />
        </Section>
      )}
      {thrownAway.length > 0 && (
        <Section title="Thrown away">
          {thrownAway.map((draft) => (
            <div class="lost">
              <p>{describeLoss(draft)}</p>
              <Diff patches={draft.patches} isFolded />
            </div>
          ))}
        </Section>
      )}
    </>
  );
}

function describeLoss({ loss = 'unmerged', conflicts = [], keptIn }: Draft): string {
  const where = conflicts.length > 0 ? ` in ${toLine(conflicts.join(', '))}` : '';
  return `${LOSSES[loss]}${where}.${keptIn ? ` It is kept in ${keptIn}` : ''}`;
}

/** The change that consecutive patches make together, file by file. */
export function Diff({ patches, isFolded }: { patches: string[]; isFolded?: boolean }): VNode {
  const [files, foreign] = useMemo(
    // A custom runner may report a diff that is not in git's format.
    () => [netChange(patches), patches.filter((patch) => splitPatch(patch).length === 0).join('\n')] as const,
    [patches.length, patches.at(-1)],
  );
  return (
    <>
      {files.length === 0 && !foreign && <p class="about">No file is different in the end.</p>}
      <Paged items={files} size={50}>
        {(file, index) => (
          <Fold title={renderTitle(file)} isOpen={!isFolded && index < OPEN_FILES}>
            {() => renderFile(file)}
          </Fold>
        )}
      </Paged>
      <Text value={foreign} />
    </>
  );
}

function renderTitle({ path, status, lines }: FileChange): VNode {
  const [added, removed] = ['added', 'removed'].map(
    (kind) => lines.filter((line) => line.kind === kind).length,
  );
  return (
    <>
      <i class="dot changes" />
      <Path path={path} />
      {status && <small>{status}</small>}
      {added !== 0 && <small class="complete">+{added}</small>}
      {removed !== 0 && <small class="failed">−{removed}</small>}
    </>
  );
}

function renderFile({ notes, lines }: FileChange): VNode {
  return (
    <div class="diff">
      {(notes.length + lines.length > 0 ? notes : ['Empty file']).map((note) => (
        <p class="note">{note}</p>
      ))}
      <Paged items={lines} size={100}>
        {renderLine}
      </Paged>
    </div>
  );
}

function renderLine({ kind, text, number, ending }: ShownLine): VNode {
  const Tag = kind === 'added' ? 'ins' : kind === 'removed' ? 'del' : 'span';
  return (
    <div class={kind} data-number={number}>
      <Tag>{toText(text.length > MAX_LINE_LENGTH ? `${text.slice(0, MAX_LINE_LENGTH)}…` : text)}</Tag>
      {ending && <small>{ending}</small>}
    </div>
  );
}
