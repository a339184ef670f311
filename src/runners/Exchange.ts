import type { AgentSession, SessionEnd } from '../events/RunnerEvent';
import { type CallRequest, comparedInput } from '../steps/Recording';
import { shortHash } from '../steps/shortHash';
import type { AgentRequest } from './Runner';
import { template } from './template';

const restated = template(__dirname, 'exchange');

/** What has been said in a conversation so far. It never changes, so forks can share it. */
export interface Exchange {
  readonly turns: readonly { message: string; reply: string }[];
  /** Of what replay compares in each turn, and of the replies. */
  readonly hash?: string;
  readonly session?: AgentSession;
}

export function addTurn(
  { turns, hash }: Exchange,
  asked: Pick<CallRequest, 'prompt' | 'input'>,
  { output, session }: SessionEnd,
): Exchange {
  return {
    turns: [...turns, { message: asked.prompt, reply: output }],
    hash: shortHash([hash, comparedInput(asked), output]),
    session,
  };
}

/** The request as a runner gets it. Its prompt holds the exchange, for a runner that cannot continue the session. */
export function withExchange(request: AgentRequest, { turns, session }: Exchange): AgentRequest {
  const message = request.prompt;
  const prompt = turns.length > 0 ? restated({ turns, message }) : message;
  return { ...request, prompt, conversation: { message, ...(session && { session }) } };
}
