import type { ClientContext, SessionConfigOption, SessionModeState } from '@agentclientprotocol/sdk' with {
  'resolution-mode': 'import',
};
import { firstValueFrom, race, timer } from 'rxjs';
import { toError } from '../../events/HarnessError';
import { shortHash } from '../../steps/shortHash';
import { asMessage, asText } from '../decoders/Message';
import { type Failure, findCause, toFailure } from '../failures';
import type { AgentRequest } from '../Runner';
import { template } from '../template';
import type { AcpDecoder } from './AcpDecoder';
import type { Dialect } from './AcpProgram';
import { isBuiltIn } from './findAcpProgram';

const PROTOCOL_VERSION = 1;
/** Long enough for npx to fetch the program first. */
const START_MINUTES = 3;
const asPlainText = template(__dirname, 'plain-text');

export interface TurnPlan {
  dialect: Dialect;
  request: AgentRequest;
  decoder: AcpDecoder;
  /** The session mode that the dialect needs. */
  mode?: string;
}

interface Session {
  sessionId: string;
  modes?: SessionModeState | null;
  configOptions?: SessionConfigOption[] | null;
  /** How programs offered models before there were config options. */
  models?: unknown;
}

/** Opens a session and sends the prompt. Rejects with the program's own error. The decoder reads the rest. */
export async function takeTurn(
  agent: ClientContext,
  { dialect, request, decoder, mode }: TurnPlan,
): Promise<void> {
  const { cwd, addDirs, conversation, model } = request;
  // With the capabilities `fs` or `terminal`, this process would act for the program, outside any sandbox.
  const greeting = agent.request('initialize', { protocolVersion: PROTOCOL_VERSION, clientCapabilities: {} });
  const hello = await firstValueFrom(race(greeting, timer(START_MINUTES * 60_000)));
  const refuse = (problem: string): void =>
    decoder.fail({ kind: 'failure', code: 'AGENT_HARNESS_INVALID', message: `${dialect.name} ${problem}` });
  if (hello === 0)
    return refuse(
      `has not answered in ${START_MINUTES} minutes. Check that its command starts the Agent Client Protocol, as with "acp" or "--acp".`,
    );
  if (hello.protocolVersion !== PROTOCOL_VERSION)
    return refuse(
      `speaks version ${hello.protocolVersion} of the Agent Client Protocol. Use a release that speaks version ${PROTOCOL_VERSION}.`,
    );
  const ownName = hello.agentInfo?.name;
  if (!dialect.launch && request.access !== 'all' && isBuiltIn(ownName))
    return refuse(
      `starts ${ownName}, which would then act without asking. Start it directly, or give your wrapper that program's name.`,
    );

  const { fork, additionalDirectories } = asMessage(hello.agentCapabilities?.sessionCapabilities);
  const place = {
    cwd,
    mcpServers: [],
    ...(additionalDirectories && addDirs ? { additionalDirectories: [...addDirs] } : {}),
  };
  // A session belongs to its folder: OpenCode would work there in a fork too, and report nothing.
  const owner = `${dialect.id}:${shortHash(cwd)}`;
  // Loading a session would add to it, and other calls may continue it too.
  const continued = fork && conversation?.session?.program === owner ? conversation.session : undefined;
  decoder.continued = continued;
  const session: Session = continued
    ? await agent.request<Session>('session/fork', { ...place, sessionId: continued.id })
    : await agent.request('session/new', place);
  const { sessionId } = session;
  if (typeof sessionId !== 'string') throw new Error('it opened a session that has no id.');

  const modeId = mode ?? findAskingMode(session, request);
  if (modeId) await agent.request('session/set_mode', { sessionId, modeId });
  const refusal = model && (await chooseModel(agent, session, model));
  if (refusal) return decoder.fail(toFailure('AGENT_MODEL_UNKNOWN', dialect, refusal));

  decoder.startTurn({ sessionId, owner: fork ? owner : undefined });
  const text = toText(request, continued && conversation ? conversation.message : request.prompt);
  await agent.request('session/prompt', { sessionId, prompt: [{ type: 'text', text }] });
  // This counts only if the response gave the decoder no outcome.
  decoder.fail(toFailure('AGENT_NO_RESULT', dialect, ''));
}

/** The failure that an error of the protocol stands for. Its `code` may be an HTTP status. */
export function parseFailure(error: unknown, dialect: Dialect): Failure {
  const { code, data, message } = asMessage(error);
  const { errorKind, details, message: inner } = asMessage(data);
  const parts = [asText(message) || toError(error).message, ...[data, details, inner].map(asText)];
  const text = [...new Set(parts)].filter(Boolean).join(': ').slice(0, 2000);
  return toFailure(findCause(text, code, errorKind), dialect, text);
}

/** A program may start in a mode in which it does not ask. */
function findAskingMode({ modes }: Session, { access }: AgentRequest): string | undefined {
  const canSwitch =
    modes?.currentModeId !== 'default' && modes?.availableModes.some(({ id }) => id === 'default');
  return canSwitch && access !== 'all' ? 'default' : undefined;
}

/** Gives the reason, if the model cannot be chosen. */
async function chooseModel(
  agent: ClientContext,
  session: Session,
  model: string,
): Promise<string | undefined> {
  const { sessionId, configOptions, models } = session;
  const option = configOptions?.find(({ category }) => category === 'model');
  if (!option && !models) return 'No model can be chosen over the protocol. Name it in the command instead.';
  const chosen = option
    ? agent.request('session/set_config_option', { sessionId, configId: option.id, value: model })
    : agent.request('session/set_model', { sessionId, modelId: model });
  return chosen.then(
    () => undefined,
    (error: unknown) =>
      asMessage(error).code ? asText(asMessage(error).message) || model : Promise.reject(error),
  );
}

/** The protocol has no system prompt. Programs run a text that starts with `/` or `$` as a command of theirs. */
function toText({ systemPrompt }: AgentRequest, prompt: string): string {
  const text = systemPrompt ? `${systemPrompt}\n\n${prompt}` : prompt;
  return /^\s*[/$]/.test(text) ? asPlainText({ text }) : text;
}
