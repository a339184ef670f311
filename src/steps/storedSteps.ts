import type { ReuseRule } from './step';

/** The usual step. A replay does nothing that was not recorded. */
export const ONCE: ReuseRule = { resume: 'reuse', replay: 'require' };
/** A step that a recording may lack, because it is older or the result was `undefined`. A replay then does the work. */
const IF_RECORDED: ReuseRule = { resume: 'reuse', replay: 'reuse' };
/** A step that a replay does again, since it starts from the files as they were before the run. */
const AGAIN_IN_REPLAY: ReuseRule = { resume: 'reuse', replay: 'perform' };
/** A step that a resume does again, since its result describes the present run. */
const AGAIN_ON_RESUME: ReuseRule = { resume: 'perform', replay: 'reuse' };
/** A step that each run does. A later run only reads the earlier result. */
const EVERY_RUN: ReuseRule = { resume: 'perform', replay: 'perform' };

/**
 * The runtime's own steps, by the names under which recordings store them. The names are stored format: add to them,
 * but never change or remove one. A new step in a released workflow must not be `ONCE`, or older recordings would
 * fail to replay. A call is stored under its agent's name, and `remember` under the name that its user gives.
 */
export const STORED_STEPS = Object.freeze({
  check: ONCE,
  question: IF_RECORDED,
  'too late': AGAIN_ON_RESUME, // The deadline that kept a task from starting

  // A task list
  tasks: AGAIN_IN_REPLAY, // The list as it was first read
  'list rules': IF_RECORDED, // The run follows dependencies, people's tasks and tests first, and sets failed work aside
  'list edits': AGAIN_ON_RESUME, // What edits before a resume have changed about the order of the tasks
  round: AGAIN_ON_RESUME, // How often the run has ended with a failed task
  'next round': EVERY_RUN, // The round for the run that resumes this one
  'left in order': EVERY_RUN, // The id of a run that stopped cleanly, so later ticks are the user's
  'ticked by hand': EVERY_RUN, // The tasks that the user ticked before a resume

  // One task
  begin: ONCE, // Whether the task has a worktree and a commit
  'passed over': AGAIN_ON_RESUME, // As it was to start, it had been deleted or given to a person
  words: AGAIN_ON_RESUME, // Its new words, as an attempt starts
  reworded: IF_RECORDED, // Its words changed during an attempt that passed
  checks: ONCE, // The commands of one attempt. The workflow stores this and `review` with `remember`
  review: ONCE, // Whether one attempt is reviewed
  'set up again': IF_RECORDED, // The result of the setup after a failed check
  unchanged: IF_RECORDED, // It passed, and changed no file
  attempts: ONCE, // The number of the last attempt that is allowed
  'failed in': ONCE, // The round in which the task failed
  'set aside': IF_RECORDED, // The patch that holds its work, which has left the files
  'given back': IF_RECORDED, // What became of that patch
  recheck: IF_RECORDED, // Whether the work that a hook refused was still there on resume
  'earlier diff': IF_RECORDED, // Its changes that conflicted, as its next attempt is shown them
  amended: IF_RECORDED, // Its merge, with the edits of the hook that refused it
  ticked: AGAIN_IN_REPLAY,
  unticked: AGAIN_IN_REPLAY, // A hook refused the commit of that tick
  leftovers: AGAIN_ON_RESUME, // What a cancelled task left in the files
  'skipped aside': AGAIN_ON_RESUME, // The patch into which that then went
  'skipped work': IF_RECORDED, // Whether that patch is still to be given back

  // The search for lost work
  'guard history': IF_RECORDED,
  'own changes': IF_RECORDED,
  'files at start': IF_RECORDED,
  'files coded': IF_RECORDED,
  'files checked': IF_RECORDED,
  'work missing': IF_RECORDED,
  'merge missing': IF_RECORDED,

  // A worktree
  base: ONCE, // The snapshot that it starts from
  merge: ONCE, // The plan of its merge, or the files that conflict
  merged: ONCE, // Whether that plan was applied
  outside: ONCE, // Whether a conflict came from outside the run
  undo: ONCE, // The plan to take the merge out again
  unmerged: ONCE, // Whether that plan was applied

  // A commit
  tree: ONCE, // A snapshot before or after the work
  paused: ONCE, // A snapshot as the work failed
  'went on': ONCE, // The commit's base snapshot, with the edits made since the failure
  parent: ONCE,
  commit: ONCE, // The files that hold the user's edits too, or a hook's refusal
  'head moved': IF_RECORDED, // HEAD before and after the commit of `withCommit`, for the report

  // A request
  intent: ONCE,
  folder: ONCE, // The name of the folder for its documents
  try: AGAIN_ON_RESUME, // Marks each try at a document or at the verification
  failed: AGAIN_IN_REPLAY, // That try ended in a bad reply or a failed verification
  saved: ONCE,
  approval: ONCE, // What the user edited before approving the plan
  'whole background': IF_RECORDED, // Whether agents get the documents' text, or their paths
});
