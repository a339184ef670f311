import type {
  HarnessErrorEvent,
  NarrativeEvent,
  PhaseEvent,
  StepEvent,
  TaskEvent,
} from '../events/HarnessEvent';
import { isKeyed } from '../options/validate';
import type { Budget } from '../runners/budgetGate';
import type { Runner } from '../runners/Runner';
import type { AgentClasses, Agents } from './resolveAgents';

/** A handler. `true` adds none, and the events are published as usual. */
type Handler<E> = ((event: E) => unknown) | boolean;

/** Handlers that each run gets, as if by `on()`. */
export interface EventHandlers {
  /** `false` turns narration off. */
  onNarrative?: Handler<NarrativeEvent>;
  onPhase?: Handler<PhaseEvent>;
  onTask?: Handler<TaskEvent>;
  onStep?: Handler<StepEvent>;
  onError?: Handler<HarnessErrorEvent>;
}

/** How a harness runs. Those given to `create` or `stream` override those of the definition. */
export interface HarnessOptions<A extends AgentClasses = AgentClasses> {
  /** Default `'anonymous-harness'`. */
  name?: string;
  /** `'replay'` answers every call from `recording`, and starts no agent. Default `'live'`. */
  mode?: 'live' | 'replay';
  /** The file that replay reads. Default `recordings/<name>.jsonl`. */
  recording?: string;
  /** A file, or several, to record this run to, file changes included. */
  record?: string | readonly string[];
  /** A recording whose finished calls are reused, while the rest runs live. It may be the one in `record`. */
  resume?: string;
  budget?: Budget;
  /** Default `shellRunner('claude')`. */
  runner?: Runner;
  /** A runner of its own for an agent, by the agent's key. */
  runners?: { [Key in keyof A]?: Runner };
  /** Waits out outages on `runner` and `runners`. With no `runner`, it waits out usage limits too. */
  waitOutOutages?: boolean;
  /** For the calls that go to `runner`. */
  model?: string;
  /** Also publishes text as it is written, in `agent:text_delta` events. */
  deltas?: boolean;
  /** With `'park'`, a run that only waits for an answer ends with `AWAITING_INPUT`. Default `'wait'`, and in a replay `'park'`. */
  unanswered?: 'wait' | 'park';
  /** Where agents work. Replay changes files only when this is given. */
  cwd?: string;
  /** Lets the calls that may edit do anything. */
  allowAll?: boolean;
  /** More tools for the calls that may edit, such as `Bash(npm test *)`. */
  allowedTools?: readonly string[];
  /** Folders outside the project that agents may use: every call that may read reads them, and those that may edit write there. */
  addDirs?: readonly string[];
  /** Confines every agent program, check, setup and commit hook. `allowHosts` are hosts that they may reach. */
  sandbox?: boolean | { allowHosts?: readonly string[] };
  /** Default: `'model'` for an agent on one of our Claude runners, else `'plain'`. */
  narrator?: 'model' | 'plain' | 'off' | Runner;
  /** Stand-ins for agents, by key. */
  overrides?: { [Key in keyof A]?: Partial<Agents<A>[Key]> };
  /** What `result.events` keeps: all (the default), none, or this many of the latest. */
  history?: boolean | number;
  events?: EventHandlers;
  /** The only branch on which the run may commit. @internal */
  commitBranch?: string;
  /** The file that the command line took the workflow from. @internal */
  workflowFile?: string;
  /** The run is a worker's, for one job. @internal */
  isWorker?: boolean;
  /** Aborts the run. */
  signal?: AbortSignal;
}

/** The options of one run, once they are merged. */
export type RunOptions = HarnessOptions & { name: string };

/** Lays `more` over `base`. An option that is `undefined` counts as not given. */
export function mergeOptions(base: RunOptions, more: HarnessOptions = {}): RunOptions {
  const given = Object.entries(more).filter(([, value]) => value !== undefined);
  if (base.runners && isKeyed(more.runners)) given.push(['runners', { ...base.runners, ...more.runners }]);
  // Not spread: V8 would give each result a shape of its own, and every read of an option would be slow.
  return Object.assign({}, base, Object.fromEntries(given), { events: { ...base.events, ...more.events } });
}
