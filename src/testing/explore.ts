import { createHash } from 'node:crypto';
import { concatMap, defer, dematerialize, map, materialize, of, throwError, timer } from 'rxjs';
import { HarnessError, toError } from '../events/HarnessError';
import type { Command } from '../events/HarnessEvent';
import { interceptCommandsKey } from '../harness/executeRun';
import type { Harness } from '../harness/Harness';
import { MAX_TIMER_MS } from '../options/rules';
import { callSettingsKey } from '../runners/callSettings';
import type { Runner } from '../runners/Runner';
import { requireScope } from '../scope/findScope';
import { sourceRecordingKey } from '../steps/Recording';
import { assertLaws } from './assertLaws';
import { delayCommands } from './delayCommands';
import { formatTime } from './format';
import { type RunOutcome, runVirtually, validateHarness } from './runVirtually';

const FAULTS_SHOWN = 20;

export interface ExploreOptions {
  /** A list of seeds, or a count of them, starting at 1. Default 100. */
  seeds?: number | readonly number[];
  /** The most that a call or a command is delayed, in milliseconds. Default 60,000. */
  maxDelay?: number;
  /** The share of calls that fail, from 0 to 1. Default 0.1. */
  failureRate?: number;
}

/** How much was tried. */
export interface Exploration {
  runs: number;
  failedRuns: number;
  calls: number;
  injectedFailures: number;
}

/** The run of one seed, and the faults that were injected into its calls and commands. */
interface Trial extends Required<Omit<ExploreOptions, 'seeds'>> {
  seed: number;
  log: { callId: string; delay: number; fails: boolean }[];
  commands: { name: string; delay: number }[];
  isLive?: boolean;
}

/**
 * Runs a workflow once for each seed, on a virtual clock, while its calls and commands are delayed and some calls fail.
 * Rejects at the first seed that breaks an event law, or for which `check` throws or returns `false`.
 *
 * @example
 * await explore(
 *   () => Tally.create(tickets, { runner: fakeRunner({ Coder: 'Done' }) }),
 *   ({ state, error }) => error || expect(state.done).toHaveLength(tickets.length),
 * );
 */
export async function explore<State extends object, Input, Result>(
  makeHarness: (seed: number) => Harness<State, Input, Result> | PromiseLike<Harness<State, Input, Result>>,
  check: (outcome: RunOutcome<State, Result> & { seed: number }) => unknown = () => true,
  { seeds = 100, maxDelay = 60_000, failureRate = 0.1 }: ExploreOptions = {},
): Promise<Exploration> {
  validateArguments(makeHarness, check, { seeds, maxDelay, failureRate });
  const total: Exploration = { runs: 0, failedRuns: 0, calls: 0, injectedFailures: 0 };

  for (const seed of typeof seeds === 'number' ? Array.from({ length: seeds }, (_, at) => at + 1) : seeds) {
    const harness = await makeHarness(seed);
    validateHarness(harness, 'What the first argument of explore() returns');
    const trial: Trial = { seed, maxDelay, failureRate, log: [], commands: [] };
    let outcome: RunOutcome<State, Result> | undefined;
    try {
      outcome = await runTrial(harness, trial);
      assertLaws(outcome.events, trial);
      if ((await check({ ...outcome, seed })) === false) throw new Error('The check returned false.');
    } catch (cause) {
      const isMisuse = !outcome && cause instanceof HarnessError && cause.code === 'INVALID_USAGE';
      throw isMisuse ? cause : seedFailure(trial, cause, outcome?.error);
    }
    total.runs++;
    total.failedRuns += outcome.error ? 1 : 0;
    total.calls += trial.log.length;
    total.injectedFailures += trial.log.filter(({ fails }) => fails).length;
  }
  return total;
}

async function runTrial<State extends object, Input, Result>(
  harness: Harness<State, Input, Result>,
  trial: Trial,
): Promise<RunOutcome<State, Result>> {
  let realRandom: typeof Math.random | undefined;
  // By its first event a run has chosen its runner, and has not yet called it.
  harness.on('harness:start', () => {
    const { run } = requireScope();
    run.get(callSettingsKey).intercept = (runner) => injectFaults(runner, trial);
    run.set(interceptCommandsKey, delayCommands(run, commandDelays(trial)));
    trial.isLive = run.get(sourceRecordingKey)?.mode !== 'replay';
    // A back-off with jitter must also be the same in a rerun.
    [realRandom, Math.random] = [Math.random, seededRandom(String(trial.seed))];
  });
  try {
    return await runVirtually(harness);
  } finally {
    if (realRandom) Math.random = realRandom;
  }
}

function seedFailure({ seed, log, commands }: Trial, cause: unknown, runError?: Error): HarnessError {
  const list = (what: string, order: string, lines: string[]): string | false => {
    const which = lines.length > FAULTS_SHOWN ? `last ${FAULTS_SHOWN} ${what}` : what;
    const heading = `Its ${which}, in the order in which they ${order}:`;
    return lines.length > 0 && [heading, ...lines.slice(-FAULTS_SHOWN)].join('\n  ');
  };
  const calls = log.map(
    ({ callId, delay, fails }) => `${callId}: ${fails ? 'failed after' : 'delayed by'} ${formatTime(delay)}`,
  );
  const sent = commands.map(({ name, delay }) => `${name}: delayed by ${formatTime(delay)}`);
  const message = [
    `Seed ${seed} fails. To rerun it alone, set { seeds: [${seed}] } and keep the other options.`,
    toError(cause).message,
    runError && `The run failed: ${runError.message}`,
    list('calls', 'started', calls),
    list('commands', 'were sent', sent),
  ];
  const error = new HarnessError('SEED_FAILED', message.filter(Boolean).join('\n\n'), { cause });
  return Object.assign(error, { seed });
}

function validateArguments(makeHarness: unknown, check: unknown, options: Required<ExploreOptions>): void {
  const { seeds, maxDelay, failureRate } = options;
  const demand = (holds: boolean, what: string): void => {
    if (!holds) throw new HarnessError('INVALID_USAGE', `explore() needs ${what}.`);
  };
  demand(typeof makeHarness === 'function', 'a function that makes a new harness: () => Workflow.create(…)');
  demand(typeof check === 'function', 'a check function as its second argument, and options as its third');
  demand(
    Array.isArray(seeds)
      ? seeds.length > 0 && seeds.every(Number.isInteger)
      : Number.isInteger(seeds) && Number(seeds) > 0,
    'seeds to be a count of 1 or more, or a list of whole numbers',
  );
  demand(maxDelay >= 0 && maxDelay <= MAX_TIMER_MS, `maxDelay to be from 0 to ${MAX_TIMER_MS} milliseconds`);
  demand(failureRate >= 0 && failureRate <= 1, 'failureRate to be from 0 to 1');
}

/** Delays the end of each call, or fails the call before it reaches the runner. Logs each fault. */
function injectFaults(runner: Runner, { seed, maxDelay, failureRate, log }: Trial): Runner {
  return (request) =>
    defer(() => {
      // Seeded by the call's id, so that a change elsewhere in the workflow does not affect this call.
      const { callId } = request;
      const random = seededRandom(`${seed} ${callId}`);
      const delay = drawDelay(random, maxDelay);
      const fails = random() < failureRate;
      log.push({ callId, delay, fails });

      const failure = (): Error =>
        new HarnessError('AGENT_FAILED', `Seed ${seed} made the call ${callId} fail.`);
      return (fails ? throwError(failure) : runner(request)).pipe(
        materialize(),
        concatMap((next) =>
          next.kind === 'N' && next.value.kind !== 'session_end'
            ? of(next)
            : timer(delay).pipe(map(() => next)),
        ),
        dematerialize(),
      );
    });
}

/** Makes the function that chooses and logs the delay of each command. */
function commandDelays({ seed, maxDelay, commands }: Trial): (command: Command, atLeast: number) => number {
  // A sequence for each name, so that a command neither affects the calls nor draws another command's delay.
  const randoms = new Map<string, () => number>();
  return (command, atLeast) => {
    const target = 'id' in command ? command.id : 'taskId' in command ? command.taskId : '';
    const name = `${command.kind} ${target}`.trim();
    const random = randoms.get(name) ?? seededRandom(`command ${seed} ${name}`);
    randoms.set(name, random);
    const delay = Math.max(drawDelay(random, maxDelay), atLeast);
    commands.push({ name, delay });
    return delay;
  };
}

// Cubed, for a mix of near ties and long waits.
function drawDelay(random: () => number, maxDelay: number): number {
  return Math.round(maxDelay * random() ** 3);
}

/** A `Math.random` whose sequence depends only on the key. */
export function seededRandom(key: string): () => number {
  let drawn = 0;
  return () => createHash('sha256').update(`${drawn++} ${key}`).digest().readUInt32BE() / 2 ** 32;
}
