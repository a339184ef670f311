import { CodingAgent } from '../../agents/CodingAgent';
import { ReviewAgent } from '../../agents/ReviewAgent';
import { HarnessError } from '../../events/HarnessError';
import { defineHarness, type Workflow } from '../../harness/defineHarness';
import type { HarnessOptions } from '../../harness/HarnessOptions';
import { TEXT } from '../../options/rules';
import { type Rule, rule } from '../../options/validate';
import { shellRunner } from '../../runners/shellRunner';
import { waitOutLimits } from '../../runners/waitOutLimits';
import { memo } from '../../steps/Memo';
import { CLARIFYING_QUESTION } from '../clarifyingQuestion';
import { validateInput } from '../CodingInput';
import { withOutageWaits } from '../withOutageWaits';
import { Analyst, Planner, Researcher, Verifier } from './authors';
import type { RequestInput, RequestResult } from './RequestInput';

const OWN_INPUT: Record<string, Rule> = {
  request: TEXT,
  intent: rule("'write' or 'read'", (value) => ['write', 'read', 'ambiguous'].includes(String(value))),
  approve: rule('true, false or a function', (value) => ['boolean', 'function'].includes(typeof value)),
};

/** The agents that `overrides` may stand in for. Those that write the documents are internal. */
type Replaceable = { coder: typeof CodingAgent; reviewer: typeof ReviewAgent };

/**
 * The workflow behind `harness ask`. It answers a question, or takes a request for a change through
 * the phases Define, Research, Plan, Execute and Verify.
 *
 * @example
 * await requestWorkflow.create({ request: 'Add a --version flag', approve: true }).run();
 */
export const requestWorkflow: Workflow<
  object,
  RequestInput,
  RequestResult,
  [input?: RequestInput, options?: HarnessOptions<Replaceable>]
> = withOutageWaits(
  defineHarness({
    name: 'request-workflow',
    agents: {
      analyst: Analyst,
      researcher: Researcher,
      planner: Planner,
      coder: CodingAgent,
      reviewer: ReviewAgent,
      verifier: Verifier,
    },
    runner: waitOutLimits(shellRunner('claude')),
    async run(context, input: RequestInput): Promise<RequestResult> {
      checkRequest(input?.request);
      validateInput(input, OWN_INPUT);
      const intent = await memo<'write' | 'read'>('intent').run(() => intentOf(input));
      if (intent === 'read') return { intent, answer: await context.agents.analyst.answer(input.request) };
      // Loaded on first use, with the Markdown parser.
      const { stages } = require('./stages') as typeof import('./stages');
      return stages(context, input);
    },
  }),
);

export function checkRequest(request: unknown): void {
  if (typeof request === 'string' && request.trim() !== '') return;
  throw new HarnessError(
    'INVALID_USAGE',
    'The request is empty. Say what you want, as in "Add a --version flag".',
  );
}

/** Refuses a request that could be either. */
export function intentOf({ request, intent }: RequestInput): 'write' | 'read' {
  const { classifyIntent } = require('../intent/classifyIntent') as typeof import('../intent/classifyIntent');
  const found = intent ?? classifyIntent(request);
  if (found === 'write' || found === 'read') return found;
  const question = CLARIFYING_QUESTION.replaceAll('**', '');
  throw new HarnessError('INTENT_UNCLEAR', `${question}\nSay which with --intent read or --intent write.`);
}
