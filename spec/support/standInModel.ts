import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { answerGemini, summariseGemini } from './geminiApi';
import { answerResponses, summariseResponses } from './responsesApi';

/** What the agent program asked the model. */
export interface ModelRequest {
  system: string;
  /** The user's text, without the reminders that the program adds to it. */
  prompt: string;
  /** How many turns the model has had in this conversation. */
  turn: number;
  model: string;
  /** The names of the tools on offer. */
  tools: string[];
  /** Of the whole conversation, oldest first. */
  toolResults: { id: string; output: string; isError: boolean }[];
  body: Body;
}

export type ModelReply =
  | { thinking?: string; text?: string; tools?: { name: string; input: unknown }[] }
  | { status: number; message?: string; error?: object; headers?: Record<string, string> };

export interface StandInModel {
  url: string;
  requests: ModelRequest[];
  /** How many requests still wait for their reply. */
  waiting(): number;
  close(): Promise<void>;
}

type Content = string | Block[];
type Block = { type: string; text?: string; content?: Content; tool_use_id?: string; is_error?: boolean };
type Body = {
  model: string;
  stream?: boolean;
  system?: Content;
  tools?: { name: string }[];
  messages: { role: string; content: Content }[];
};

/** Every reply claims to have used this much. */
const TOKENS = { input_tokens: 1000, output_tokens: 50 };

const ERROR_TYPES = { 401: 'authentication_error', 429: 'rate_limit_error', 529: 'overloaded_error' };

/** An Anthropic Messages, OpenAI Responses and Gemini server on loopback, whose replies come from `script` instead of a model. */
export async function startStandInModel(
  script: (request: ModelRequest) => ModelReply | Promise<ModelReply>,
): Promise<StandInModel> {
  const requests: ModelRequest[] = [];
  let waiting = 0;
  const server = createServer(async (incoming, response) => {
    waiting++;
    response.on('close', () => waiting--);
    const path = incoming.url?.split('?')[0];
    const isResponses = path === '/v1/responses';
    const gemini = /^\/v1beta\/models\/(.+):streamGenerateContent$/.exec(path ?? '')?.[1];
    if (incoming.method !== 'POST' || (path !== '/v1/messages' && !isResponses && !gemini)) {
      return refuse(response, { status: 404 });
    }
    try {
      const body = (await json(incoming)) as Body;
      const request = gemini
        ? summariseGemini(body, gemini)
        : (isResponses ? summariseResponses : summarise)(body);
      const serial = requests.push(request);
      const reply = await script(request);
      if ('status' in reply) refuse(response, reply);
      else if (gemini) answerGemini(response, reply, TOKENS);
      else if (isResponses) answerResponses(response, reply, serial, TOKENS);
      else answer(response, request, reply, serial);
    } catch (error) {
      // Programs do not retry a 400, so a broken script shows at once.
      refuse(response, { status: 400, message: `The stand-in's script failed: ${error}` });
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests,
    waiting: () => waiting,
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}

function blocksOf(content: Content = []): Block[] {
  return typeof content === 'string' ? [{ type: 'text', text: content }] : content;
}

function textOf(content?: Content) {
  return blocksOf(content)
    .flatMap(({ text }) => text ?? [])
    .join('\n');
}

function summarise(body: Body): ModelRequest {
  const said = body.messages.filter(({ role }) => role === 'user').flatMap((m) => blocksOf(m.content));
  return {
    system: textOf(body.system),
    prompt: textOf(said.filter(({ text }) => !text?.trimStart().startsWith('<system-reminder>'))),
    turn: body.messages.filter(({ role }) => role === 'assistant').length,
    model: body.model,
    tools: body.tools?.map(({ name }) => name) ?? [],
    toolResults: said
      .filter(({ type }) => type === 'tool_result')
      .map((block) => ({ id: block.tool_use_id!, output: textOf(block.content), isError: !!block.is_error })),
    body,
  };
}

function refuse(
  response: ServerResponse,
  { status, message = `Refused with ${status}`, error = {}, headers = {} },
) {
  response.writeHead(status, { 'content-type': 'application/json', ...headers });
  response.end(
    JSON.stringify({ type: 'error', error: { type: ERROR_TYPES[status] ?? 'api_error', message, ...error } }),
  );
}

function answer(response: ServerResponse, request: ModelRequest, reply, serial: number) {
  const { thinking, text, tools = [] } = reply;
  const content = [
    ...(thinking ? [{ type: 'thinking', thinking, signature: 'c3RhbmQtaW4=' }] : []),
    ...(text ? [{ type: 'text', text }] : []),
    ...tools.map((tool, index) => ({ type: 'tool_use', id: `toolu_${serial}_${index}`, ...tool })),
  ];
  const message = { id: `msg_${serial}`, type: 'message', role: 'assistant', model: request.model };
  const stop = { stop_reason: tools.length > 0 ? 'tool_use' : 'end_turn', stop_sequence: null };

  if (!request.body.stream) {
    response.writeHead(200, { 'content-type': 'application/json' });
    return void response.end(JSON.stringify({ ...message, ...stop, content, usage: TOKENS }));
  }

  const send = (type, fields = {}) =>
    response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`);
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  send('message_start', { message: { ...message, content: [], usage: { ...TOKENS, output_tokens: 1 } } });
  content.forEach((block, index) => {
    const [empty, ...deltas] = inPieces(block);
    send('content_block_start', { index, content_block: empty });
    for (const delta of deltas) send('content_block_delta', { index, delta });
    send('content_block_stop', { index });
  });
  send('message_delta', { delta: stop, usage: { output_tokens: TOKENS.output_tokens } });
  send('message_stop');
  response.end();
}

/** A block as it starts, then the deltas that fill it. */
function inPieces(block) {
  const { type, text, thinking, signature, input } = block;
  if (type === 'text') {
    return [
      { type, text: '' },
      { type: 'text_delta', text },
    ];
  }
  if (type === 'thinking') {
    return [
      { type, thinking: '', signature: '' },
      { type: 'thinking_delta', thinking },
      { type: 'signature_delta', signature },
    ];
  }
  return [
    { ...block, input: {} },
    { type: 'input_json_delta', partial_json: JSON.stringify(input) },
  ];
}

/** A script that uses these tools in its first turn, and then replies. */
export const uses =
  (...tools) =>
  ({ turn }) =>
    turn === 0 ? { tools } : { text: 'Done' };

export const bash = (command, more = {}) => ({ name: 'Bash', input: { command, ...more } });
