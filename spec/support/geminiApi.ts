// The Gemini side of the stand-in model.
import type { ServerResponse } from 'node:http';
import type { ModelRequest } from './standInModel';

const textOf = (parts = []) => parts.flatMap(({ text }) => text ?? []).join('\n');

export function summariseGemini(body, model: string): ModelRequest {
  const said = body.contents.filter(({ role }) => role === 'user').flatMap(({ parts }) => parts);
  return {
    system: textOf(body.systemInstruction?.parts),
    prompt: textOf(said.filter(({ text }) => !text?.startsWith('<session_context>'))),
    turn: body.contents.filter(({ role }) => role === 'model').length,
    model,
    tools: (body.tools ?? []).flatMap((tool) => tool.functionDeclarations ?? []).map(({ name }) => name),
    toolResults: said
      .flatMap(({ functionResponse }) => functionResponse ?? [])
      .map(({ id, response }) => ({
        id,
        output: response.output ?? response.error,
        isError: 'error' in response,
      })),
    body,
  };
}

export function answerGemini(response: ServerResponse, { thinking, text, tools = [] }, tokens) {
  const parts = [
    ...(thinking ? [{ text: thinking, thought: true }] : []),
    ...(text ? [{ text }] : []),
    ...tools.map(({ name, input }) => ({ functionCall: { name, args: input } })),
  ];
  const chunk = {
    candidates: [{ content: { role: 'model', parts }, finishReason: 'STOP' }],
    usageMetadata: { promptTokenCount: tokens.input_tokens, candidatesTokenCount: tokens.output_tokens },
  };
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  response.end(`data: ${JSON.stringify(chunk)}\n\n`);
}
