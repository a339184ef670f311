import type { Workflow } from '../harness/defineHarness';
import type { HarnessOptions } from '../harness/HarnessOptions';
import { waitOutOutages } from '../runners/waitOutLimits';

type Args<Input, Options> = [input?: Input, options?: Options];

/** The workflow, waiting out outages on whichever runner it is given, so that they fail no task. */
export function withOutageWaits<Input, Result, Options extends Pick<HarnessOptions, 'runner'>>(
  workflow: Workflow<object, Input, Result, Args<Input, Options>>,
): Workflow<object, Input, Result, Args<Input, Options>> {
  const waiting = (options?: Options): Options | undefined =>
    typeof options?.runner === 'function' ? { ...options, runner: waitOutOutages(options.runner) } : options;
  return {
    create: (input, options) => workflow.create(input, waiting(options)),
    stream: (input, options) => workflow.stream(input, waiting(options)),
  };
}
