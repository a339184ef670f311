import { shellRunner } from '../../../src/runners/shellRunner';
import { openSteering } from '../../../src/runners/steering';
import { folder } from '../../support/folders';
import { claudeEnv, describeWith } from '../../support/programs';
import { bash, startStandInModel } from '../../support/standInModel';
import { requestIn, settle } from '../scripts';

const TEXT = `/cost @secret "a" $(id) \\n %s é😀\nsecond line`;

/** A call that can be steered. Each of the model's replies is a function of `steer`. */
async function call(replies, { settings = {}, ...fields } = {}) {
  const request = requestIn(folder({ secret: 'HIDDEN' }), { allowedTools: ['Bash'], ...fields });
  const texts$ = openSteering(request);
  const taken: boolean[] = [];
  const steer = (text) => (taken.push(texts$.observed), texts$.next(text));
  const model = await startStandInModel(() => replies.shift()(steer));
  const home = folder({ '.claude/settings.json': JSON.stringify(settings) });
  const call$ = shellRunner('claude', { env: claudeEnv(model.url, home) })(request);
  const settled = await settle(call$);
  await model.close();
  expect(texts$.observed).toBe(false);
  return { ...settled, taken, bodies: model.requests.map(({ body }) => JSON.stringify(body)) };
}

const inJson = (text) => JSON.stringify(text).slice(1, -1);

describeWith('claude')('steering the real Claude Code', () => {
  it('gives the model the text, as it is, with the next tool result', async () => {
    const { end, taken, bodies } = await call([
      (steer) => (steer(TEXT), { tools: [bash('sleep 0.3')] }),
      () => ({ text: 'Steered' }),
    ]);
    expect(taken).toEqual([true]);
    expect(bodies[1]).toContain(inJson(TEXT));
    expect(bodies[1]).not.toContain('HIDDEN');
    expect(end).toMatchObject({ output: 'Steered', usage: { inputTokens: 2000, outputTokens: 100 } });
  });

  it('gives a late text a turn of its own, even after a slow hook, and keeps the JSON of the first', async () => {
    const hooks = [{ type: 'command', command: 'if grep -q "second line"; then sleep 3.5; fi' }];
    const { end, bodies } = await call(
      [(steer) => (steer(TEXT), { text: '{"passed":true}' }), () => ({ text: 'Noted' })],
      { settings: { hooks: { UserPromptSubmit: [{ hooks }] } } },
    );
    expect(bodies[1]).toContain(inJson(TEXT));
    expect(bodies[1]).not.toContain('HIDDEN');
    expect(end).toMatchObject({
      output: '{"passed":true}\n\nNoted',
      usage: { inputTokens: 2000, outputTokens: 100 },
    });
  });

  it('still waits for a background command, and ends with no text', async () => {
    const { end } = await call([
      () => ({ tools: [bash('sleep 0.5', { run_in_background: true })] }),
      () => ({ text: 'Waiting' }),
      () => ({ text: 'It ended' }),
    ]);
    expect(end).toMatchObject({ output: 'It ended', usage: { inputTokens: 3000 } });
  });
});

describeWith('claude')('deltas from the real Claude Code', () => {
  it('come before the whole text, and leave out thoughts and tool input', async () => {
    const { events } = await call(
      [() => ({ thinking: 'Hm', text: 'Looking', tools: [bash('true')] }), () => ({ text: 'Done' })],
      { deltas: true },
    );
    expect(events.filter(({ kind }) => String(kind).startsWith('text'))).toEqual([
      { kind: 'text_delta', text: 'Looking' },
      { kind: 'text', text: 'Looking' },
      { kind: 'text_delta', text: 'Done' },
      { kind: 'text', text: 'Done' },
    ]);
  });
});
