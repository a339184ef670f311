import { codeOf, HarnessError, toError } from '../../events/HarnessError';
import type { Message } from '../decoders/Decoder';
import type { SdkOptions } from './sdkOptionsOf';

const PACKAGE = '@anthropic-ai/claude-agent-sdk';

/** What we use of the Claude Agent SDK. */
export interface Sdk {
  query(call: { prompt: AsyncIterable<Message>; options: SdkOptions }): AsyncIterable<Message>;
}

/** The SDK is an optional peer, and an ES module. */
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
