import type { Workflow } from '../harness/defineHarness';
import type { HarnessOptions } from '../harness/HarnessOptions';
import { waitOutOutages } from '../runners/waitOutLimits';

type Args<Input, Options> = [input?: Input, options?: Options];

/** Makes a workflow wait out outages on any runner that it is given, so that an outage fails no task. */
export function withOutageWaits<Input, Result, Options extends Pick<HarnessOptions, 'runner'>>(
  workflow: Workflow<object, Input, Result, Args<Input, Options>>,
): Workflow<object, Input, Result, Args<Input, Options>> {
  const wrapRunner = (options?: Options): Options | undefined =>
    typeof options?.runner === 'function' ? { ...options, runner: waitOutOutages(options.runner) } : options;
  return {
    create: (input, options) => workflow.create(input, wrapRunner(options)),
    stream: (input, options) => workflow.stream(input, wrapRunner(options)),
  };
}
