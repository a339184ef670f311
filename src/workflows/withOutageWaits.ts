import type { Workflow } from '../harness/defineHarness';
import type { HarnessOptions } from '../harness/HarnessOptions';
import { isKeyed } from '../options/validate';
import type { Runner } from '../runners/Runner';
import { waitOutOutages } from '../runners/waitOutLimits';

type Args<Input, Options> = [input?: Input, options?: Options];

/** Makes a workflow wait out outages on any runner that it is given, so that an outage fails no task. */
export function withOutageWaits<Input, Result, Options extends Pick<HarnessOptions, 'runner' | 'runners'>>(
  workflow: Workflow<object, Input, Result, Args<Input, Options>>,
): Workflow<object, Input, Result, Args<Input, Options>> {
  const wrap = (runner: unknown): unknown =>
    typeof runner === 'function' ? waitOutOutages(runner as Runner) : runner;
  // What is not valid stays as it is, for `create` to refuse.
  const wrapRunners = (options?: Options): Options | undefined => {
    if (!isKeyed(options)) return options;
    const { runner, runners } = options;
    const wrapped =
      isKeyed(runners) && Object.entries(runners).map(([key, own]) => [key, wrap(own)] as const);
    return { ...options, runner: wrap(runner), runners: wrapped ? Object.fromEntries(wrapped) : runners };
  };
  return {
    ...workflow,
    create: (input, options) => workflow.create(input, wrapRunners(options)),
    stream: (input, options) => workflow.stream(input, wrapRunners(options)),
  };
}
