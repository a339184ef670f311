// Exports whose code loads when they are first called, so that importing the package stays quick.
import type * as Intent from './workflows/intent/classifyIntent';
import type * as Check from './workspace/check';
import type * as Worktree from './workspace/inWorktree';
import type * as Commit from './workspace/withCommit';

/** Runs a line of shell between two `validation` events. A command that fails is a result, not an error. */
export const check$: typeof Check.check$ = (...args) =>
  (require('./workspace/check') as typeof Check).check$(...args);

/** `check$`, awaited. */
export const check: typeof Check.check = (...args) =>
  (require('./workspace/check') as typeof Check).check(...args);

/** Runs a body in a private checkout of the present files, then merges its changes back. */
export const inWorktree: typeof Worktree.inWorktree = (...args) =>
  (require('./workspace/inWorktree') as typeof Worktree).inWorktree(...args);

/** Commits what some work changes, and nothing else. */
export const withCommit: typeof Commit.withCommit = (...args) =>
  (require('./workspace/withCommit') as typeof Commit).withCommit(...args);

/** Whether a request asks for a change or for an answer, by rules and with no model. */
export const classifyIntent: typeof Intent.classifyIntent = (text) =>
  (require('./workflows/intent/classifyIntent') as typeof Intent).classifyIntent(text);
