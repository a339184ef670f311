/** The agent name under which narration calls a model. Events and recordings have no other mark of such a call. */
export const NARRATOR = 'Narrator';

/** How the runtime treats one kind of agent call. */
interface CallKind {
  /** It counts in `Tally.calls`, and so against a budget's calls. Tokens and cost always count. */
  readonly isCounted: boolean;
  /** The workflow made it, so it is narrated, shown and reused. Otherwise it only accompanies such a call. */
  readonly isWork: boolean;
  /** It may use the project's files, and so waits until stopped agents are gone. */
  readonly usesFiles: boolean;
  /** It waits out usage limits and outages, where its runner does that. */
  readonly waitsOutLimits: boolean;
  /**
   * It gets the model and the SDK options that the user chose, and the agent program's own instruction files and hooks.
   * Otherwise it gets the runner's small model, and only the way to sign in.
   */
  readonly hasUserSettings: boolean;
}

const WORK: CallKind = {
  isCounted: true,
  isWork: true,
  usesFiles: true,
  waitsOutLimits: true,
  hasUserSettings: true,
};
const NARRATION: CallKind = {
  isCounted: false,
  isWork: false,
  usesFiles: false,
  waitsOutLimits: false,
  hasUserSettings: false,
};

/** The kind of the call that a request or an `agent:` event belongs to. */
export function callKind({ agent }: { agent: string }): CallKind {
  return agent === NARRATOR ? NARRATION : WORK;
}
