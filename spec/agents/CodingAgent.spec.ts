import { CodingAgent, wrapAgent } from '@openharness/sdk';
import { replying } from './scripted';

async function code(reply, ...args) {
  const runner = replying(reply);
  const result = await wrapAgent(CodingAgent, { runner }).run(...args);
  return { result, request: runner.requests[0] };
}

describe('CodingAgent', () => {
  it.each([
    ['any text', ' Added the flag.\n', true, 'Added the flag.'],
    ['nothing', '', true, ''],
    ['a refusal', 'Sorry.\n```json\n{"success":false,"summary":"No database"}\n```\n', false, 'No database'],
    ['a refusal with no summary', '{"success":false}', false, '{"success":false}'],
    ['a refusal and a footer', '{"success":false,"summary":"Blocked"}\nTokens used: 12', false, 'Blocked'],
    ['quoted JSON', 'It gives {"success":false} on a 404.', true, 'It gives {"success":false} on a 404.'],
    ['other JSON at the end', 'Wrote {"port":80}', true, 'Wrote {"port":80}'],
  ])('reads a reply of %s', async (_, reply, success, summary) => {
    expect((await code(reply, 'Add a flag')).result).toEqual({ success, summary });
  });

  it('may edit, and gets no shell', async () => {
    const { request } = await code('Done', 'Add a flag');
    expect(request).toMatchObject({ agent: 'Coder', access: 'edit' });
    expect(request).not.toHaveProperty('allowedTools');
  });

  it('passes on the task, context and feedback as they are', async () => {
    const [task, context, feedback] = ['Escape <b> & {{context}} $&', 'Phase "1"', 'a < b'];
    const { request } = await code('Done', task, { context, feedback, model: 'large' });
    for (const text of [task, context, feedback]) expect(request.prompt).toContain(text);
    expect(request.model).toBe('large');
  });

  it('takes a parsed task or a ticket, and a session id', async () => {
    const parsed = await code('Done', { id: 'T1', description: 'Add it', details: '- in cli.ts' }, 'mine');
    expect(parsed.request.prompt).toContain('T1 Add it\n- in cli.ts');
    expect(parsed.request.sessionId).toBe('mine');
    const ticket = await code('Done', { id: 'T2', title: 'Flag', description: 'Add it' });
    expect(ticket.request.prompt).toContain('T2 Flag: Add it');
  });

  it.each([undefined, null, 7, {}])('refuses %p as a task', async (task) => {
    await expect(code('Done', task)).rejects.toMatchObject({ code: 'INVALID_USAGE' });
  });
});
