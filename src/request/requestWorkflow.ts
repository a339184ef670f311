import type { CodingAgent } from '../agents/CodingAgent';
import type { ReviewAgent } from '../agents/ReviewAgent';
import { HarnessError } from '../events/HarnessError';
import { defineHarness, type Workflow } from '../harness/defineHarness';
import type { HarnessOptions } from '../harness/HarnessOptions';
import { TEXT } from '../options/rules';
import { type Rule, rule } from '../options/validate';
import { memo } from '../steps/Memo';
import { validateSettings } from '../board/CodingInput';
import { REQUEST_AGENTS } from './authors';
import type { RequestInput, RequestResult } from './RequestInput';

/** The question, in Markdown, that follows an ambiguous request. The plugin asks the same one. */
export const CLARIFYING_QUESTION =
  'Before I proceed - are you looking to **understand/analyze** this, or do you want to **make changes**?';

const REQUEST_RULES: Record<string, Rule> = {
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
> = defineHarness({
  name: 'request-workflow',
  agents: REQUEST_AGENTS,
  waitOutOutages: true,
  async run(context, input: RequestInput): Promise<RequestResult> {
    validateRequest(input?.request);
    validateSettings(input, REQUEST_RULES);
    const intent = await memo<'write' | 'read'>('intent').run(() => resolveIntent(input));
    if (intent === 'read') return { intent, answer: await context.agents.analyst.answer(input.request) };
    // Loaded on first use, because it pulls in the git code and the Markdown parser.
    const { implementRequest } = require('./implementRequest') as typeof import('./implementRequest');
    return implementRequest(context, input);
  },
});

export function validateRequest(request: unknown): void {
  if (typeof request === 'string' && request.trim() !== '') return;
  const message = 'The request is empty. Say what you want, as in "Add a --version flag".';
  throw new HarnessError('INVALID_USAGE', message);
}

/** The given intent, or else the classified one. Refuses an ambiguous request. */
export function resolveIntent({ request, intent }: RequestInput): 'write' | 'read' {
  const { classifyIntent } = require('./intent/classifyIntent') as typeof import('./intent/classifyIntent');
  const found = intent ?? classifyIntent(request);
  if (found === 'write' || found === 'read') return found;
  const question = CLARIFYING_QUESTION.replaceAll('**', '');
  throw new HarnessError('INTENT_UNCLEAR', `${question}\nSay which with --intent read or --intent write.`);
}
