// The OpenAI Responses side of the stand-in model, which is what Codex speaks.
import type { ServerResponse } from 'node:http';
import type { ModelRequest } from './standInModel';

const textOf = (content = []) =>
  typeof content === 'string' ? content : content.flatMap(({ text }) => text ?? []).join('\n');

export function summariseResponses(body): ModelRequest {
  const from = (role) => body.input.filter((item) => item.type === 'message' && item.role === role);
  const outputs = body.input.filter(({ type }) => type === 'function_call_output');
  return {
    system: from('developer')
      .map(({ content }) => textOf(content))
      .join('\n'),
    prompt: textOf(from('user').at(-1).content),
    turn: new Set(outputs.map(({ call_id }) => call_id.split('_')[1])).size,
    model: body.model,
    tools: body.tools?.map(({ name, type }) => name ?? type) ?? [],
    toolResults: outputs.map(({ call_id, output }) => ({
      id: call_id,
      output: textOf(output),
      isError: !/(exited with code|Exit code:) 0/.test(textOf(output)),
    })),
    body,
  };
}

export function answerResponses(response: ServerResponse, reply, serial: number, tokens) {
  const { thinking, text, tools = [] } = reply;
  const items = [
    ...(thinking ? [{ type: 'reasoning', summary: [{ type: 'summary_text', text: thinking }] }] : []),
    ...(text ? [{ type: 'message', role: 'assistant', content: [{ type: 'output_text', text }] }] : []),
    ...tools.map(({ name, input }, index) => ({
      type: 'function_call',
      call_id: `call_${serial}_${index}`,
      name,
      arguments: JSON.stringify(input),
    })),
  ];
  const id = `resp_${serial}`;
  const usage = { ...tokens, total_tokens: tokens.input_tokens + tokens.output_tokens };
  const send = (type, fields) =>
    response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`);

  response.writeHead(200, { 'content-type': 'text/event-stream' });
  send('response.created', { response: { id } });
  items.forEach((item, index) =>
    send('response.output_item.done', { item: { id: `item_${serial}_${index}`, ...item } }),
  );
  send('response.completed', { response: { id, usage } });
  response.end();
}

/** Codex has one tool for everything: a shell, in which it also applies patches. */
export const shell = (cmd) => ({ name: 'exec_command', input: { cmd, login: false } });

export function addFile(path, content) {
  const lines = content.replace(/\n$/, '').replace(/^/gm, '+');
  return shell(`apply_patch <<'END'\n*** Begin Patch\n*** Add File: ${path}\n${lines}\n*** End Patch\nEND`);
}

/** Fits a script that was written for Claude Code's Read and Write to Codex. */
export function forCodex(script) {
  return (request: ModelRequest) => {
    // The built-in joins the system prompt to the prompt.
    const reply = script({ ...request, system: request.prompt });
    const tools = reply.tools?.map(({ name, input }) =>
      name === 'Read' ? shell(`cat ${input.file_path}`) : addFile(input.file_path, input.content),
    );
    return { ...reply, tools };
  };
}
