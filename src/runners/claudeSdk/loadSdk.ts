import { codeOf, HarnessError, toError } from '../../events/HarnessError';
import type { Message } from '../decoders/Message';
import type { QueryOptions } from './toQueryOptions';

const PACKAGE = '@anthropic-ai/claude-agent-sdk';

interface Sdk {
  query(call: { prompt: AsyncIterable<Message>; options: QueryOptions }): AsyncIterable<Message>;
}

/** Loads the optional peer. Its error has the code of a missing agent program, and not that of `importPeer`. */
export async function loadSdk(): Promise<Sdk> {
  try {
    return (await import(PACKAGE)) as Sdk;
  } catch (cause) {
    const { message } = toError(cause);
    const problem =
      codeOf(cause)?.endsWith('MODULE_NOT_FOUND') && message.includes(`'${PACKAGE}'`)
        ? `needs the Claude Agent SDK. Run: npm install ${PACKAGE}`
        : `could not load ${PACKAGE} (${message}). Install it again, or use shellRunner('claude').`;
    throw new HarnessError('AGENT_NOT_INSTALLED', `claudeSdkRunner() ${problem}`, { cause });
  }
}
