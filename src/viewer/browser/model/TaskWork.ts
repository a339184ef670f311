import type { HarnessEvent, MemoEvent } from '../../../events/HarnessEvent';

/** Why work is not in the user's files. */
export type Loss = 'conflict' | 'undone' | 'set aside' | 'unmerged';

/** Work that is kept or thrown away as a whole: that of one worktree, or that done in the user's folder. */
export interface Draft {
  patches: string[];
  /** The ids of its calls. */
  calls: string[];
  /** It is still only in its worktree. */
  isPending: boolean;
  loss?: Loss;
  /** The files in which it conflicted. */
  conflicts?: string[];
  /** The patch file that keeps it. */
  keptIn?: string;
}

/** The id of the innermost worktree in a step's id. */
const WORKTREE = /^(?:.*\/)?worktree(?:#\d+)?\//;

/** Follows a task's changes through its attempts, worktrees and merges, by the memos of `STORED_STEPS`. */
export class TaskWork {
  readonly drafts: Draft[] = [];
  /** By the id of the worktree, which is empty for the user's folder. */
  private readonly open = new Map<string, Draft>();
  private readonly byCall = new Map<string, Draft>();

  /** The patches that make up the task's net change, in order. */
  get patches(): string[] {
    return this.drafts.flatMap(({ loss, patches }) => (loss ? [] : patches));
  }

  get thrownAway(): Draft[] {
    return this.drafts.filter(({ loss, patches }) => loss && patches.length > 0);
  }

  isThrownAway(callId: string): boolean {
    const draft = this.byCall.get(callId);
    return draft?.loss !== undefined && draft.patches.length > 0;
  }

  /** @param stepId The id of the call, check or memo that the event belongs to. */
  add(event: HarnessEvent, stepId: string): void {
    const worktree = WORKTREE.exec(stepId)?.[0] ?? '';
    const draft = this.open.get(worktree) ?? this.begin(worktree);
    const { patch } = event as { patch?: unknown };
    if (event.topic === 'agent:session_start') this.addCall(draft, stepId);
    if (typeof patch === 'string') draft.patches.push(patch);
    if (event.topic === 'harness:memo') this.applyMemo(event, draft, worktree);
  }

  /** The task has ended, so what is still in a worktree stays out of the files. */
  close(): void {
    for (const draft of this.drafts) if (draft.isPending) draft.loss ??= 'unmerged';
  }

  private applyMemo({ callId, value, patch }: MemoEvent, draft: Draft, worktree: string): void {
    const { conflicts, path } = Object(value) as Record<string, unknown>;
    switch (memoName(callId)) {
      case 'merge':
        if (Array.isArray(conflicts) && worktree) Object.assign(draft, { loss: 'conflict', conflicts });
        return;
      case 'merged':
        if (!worktree) return void (value === true && this.giveBackTo(draft));
        // The merge's own patch is what reached the files.
        if (value === true) Object.assign(draft, { isPending: false, patches: patch ? [patch] : [] });
        else if (value === false) draft.loss = 'conflict';
        return;
      case 'unmerged':
        if (value !== true) return;
        // The patch only takes the work out again.
        if (patch) draft.patches.pop();
        draft.loss = worktree ? 'undone' : 'set aside';
        return void this.open.delete(worktree);
      case 'set aside': {
        const kept = this.drafts.findLast(({ patches }) => patches.length > 0);
        if (!kept || typeof path !== 'string') return;
        kept.keptIn = path;
        if (kept.isPending) kept.loss ??= 'set aside';
        return;
      }
      case 'skipped aside':
        if (typeof path !== 'string') return;
        if (patch) draft.patches.pop();
        return void Object.assign(draft, { loss: 'set aside', keptIn: path });
      case 'given back':
        if (typeof value !== 'string' || value === '') return;
        draft.patches.push(value);
        return this.giveBackTo(draft);
    }
  }

  /** Work that was set aside goes on in a later draft, and so is no longer thrown away. */
  private giveBackTo(draft: Draft): void {
    const index = this.drafts.findLastIndex(({ keptIn }) => keptIn !== undefined);
    if (index < 0 || this.drafts[index] === draft) return;
    for (const callId of this.drafts.splice(index, 1)[0]!.calls) this.addCall(draft, callId);
  }

  private addCall(draft: Draft, callId: string): void {
    draft.calls.push(callId);
    this.byCall.set(callId, draft);
  }

  private begin(worktree: string): Draft {
    const draft = { patches: [], calls: [], isPending: worktree !== '' };
    this.drafts.push(draft);
    this.open.set(worktree, draft);
    return draft;
  }
}

/** The name under which a memo is stored: its id, without the scopes and the number. */
export function memoName(callId: string): string {
  return String(callId).replace(/^.*\/|#\d+$/g, '');
}
