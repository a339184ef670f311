import { HarnessError } from '../events/HarnessError';
import type { Command } from '../events/HarnessEvent';
import type { Workflow } from '../harness/defineHarness';
import type { Control } from '../harness/Harness';
import type { Invocation } from '../recording/Journal';
import type { Proposal } from '../request/RequestInput';
import { requestWorkflow } from '../request/requestWorkflow';
import { waitOutLimits } from '../runners/waitOutLimits';
import type { Sink } from '../sinks/Sink';
import { codingWorkflow } from '../workflows/codingWorkflow';
import { askApproval } from './dialogue';
import { loadWorkflow } from './flow/loadWorkflow';
import type { RunFlags } from './runFlags';
import { type Options, toOptions, toReviewRunners, toSettings } from './toOptions';

/** A harness that has its input already. */
interface ReadyHarness {
  pipeTo(sink: Sink): ReadyHarness;
  control(control: Control): ReadyHarness;
  send(command: Command): void;
  abort(reason: Error): void;
  run(): Promise<{ result: unknown }>;
}

/** Makes the harness of a command, given the options that come from its journal and its process. */
export type HarnessFactory = (options: Options & { record: string[] }) => ReadyHarness;

/** The workflow that a command runs, with its input and the options that its flags give. */
export async function findWorkflow({
  command,
  argument,
  flags,
}: Invocation<RunFlags>): Promise<HarnessFactory> {
  const listOptions = (more: Options): Options => ({
    ...toOptions(flags),
    runners: toReviewRunners(flags, command),
    ...more,
  });
  if (command === 'run')
    return (more) => codingWorkflow.create({ tasksPath: argument, ...toSettings(flags) }, listOptions(more));
  if (command === 'ask') {
    const stream = flags.json ? process.stderr : process.stdout;
    const approve = flags.yes ?? ((proposal: Proposal) => askApproval(proposal, stream));
    const input = { request: argument, intent: flags.intent, approve, ...toSettings(flags) };
    return (more) => requestWorkflow.create(input, listOptions(more));
  }
  if (command === 'flow') {
    const workflow = await loadWorkflow(argument);
    return (more) =>
      workflow.create(
        flags.input,
        keepOwnOptions(workflow, flags, { ...toOptions(flags), workflowFile: argument, ...more }),
      );
  }
  const message = `This release has no command "${command}". Upgrade @openharness/sdk.`;
  throw new HarnessError('RECORDING_VERSION', message);
}

/** A flag overrides an option of a workflow file, but what the command does by default does not. */
function keepOwnOptions(
  { options: own }: Workflow<object, unknown>,
  { agent, queue, fallbackAgent, patience, replay, allowHost }: RunFlags,
  given: Options & { record: string[] },
): Options {
  const ownRunner = [agent, queue, fallbackAgent].every((flag) => flag === undefined) && own.runner;
  const limits = Object.entries(given.budget ?? {}).filter(([, limit]) => limit !== undefined);
  return {
    ...given,
    runner:
      typeof ownRunner === 'function' ? waitOutLimits(ownRunner, { patienceMs: patience }) : given.runner,
    budget: { ...own.budget, ...Object.fromEntries(limits) },
    mode: replay === undefined ? own.mode : 'replay',
    record: given.record.concat(replay === undefined ? (own.record ?? []) : []),
    sandbox: given.sandbox && !allowHost ? own.sandbox || given.sandbox : given.sandbox,
    cwd: own.cwd ?? given.cwd,
    unanswered: own.unanswered ?? given.unanswered,
    signal: own.signal && given.signal ? AbortSignal.any([own.signal, given.signal]) : given.signal,
  };
}
