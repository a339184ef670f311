import { toQueryOptions } from '../../../src/runners/claudeSdk/toQueryOptions';
import { requestIn } from '../scripts';

const optionsOf = (request, options) => toQueryOptions(requestIn('/project', request), options);

it("lets the user's permissions widen only the calls that may edit", () => {
  const wide = { permissionMode: 'bypassPermissions', allowedTools: ['Bash'] };
  expect(optionsOf({ access: 'edit' }, wide)).toMatchObject({
    ...wide,
    allowDangerouslySkipPermissions: true,
  });
  expect(optionsOf({ access: 'read' }, wide)).toMatchObject({
    permissionMode: 'dontAsk',
    allowedTools: [],
    tools: ['Read', 'Glob', 'Grep'],
  });
});

it("takes the call's model, and the lower of two budgets", () => {
  const options = { model: 'sonnet', maxBudgetUsd: 2 };
  expect(optionsOf({}, options)).toMatchObject(options);
  expect(optionsOf({ model: 'opus', maxCostUsd: 1 }, options)).toMatchObject({
    model: 'opus',
    maxBudgetUsd: 1,
  });
  expect(optionsOf({ maxCostUsd: 3 }, options).maxBudgetUsd).toBe(2);
});

it.each([
  [undefined, { type: 'preset', preset: 'claude_code', append: 'Ours' }],
  ['Mine', 'Mine\n\nOurs'],
  [['Mine'], ['Mine', 'Ours']],
  [
    { type: 'preset', append: 'Mine' },
    { type: 'preset', append: 'Mine\n\nOurs' },
  ],
  [
    { type: 'custom', prompt: 'Mine' },
    { type: 'custom', prompt: ['Mine', 'Ours'] },
  ],
])("adds the call's system prompt to %j", (systemPrompt, both) => {
  expect(optionsOf({ systemPrompt: 'Ours' }, { systemPrompt }).systemPrompt).toEqual(both);
});

it('gives the Narrator only the way to reach Claude', () => {
  const reach = { env: { A: 'b' }, pathToClaudeCodeExecutable: '/claude' };
  const options = optionsOf({ agent: 'Narrator', access: 'none' }, { ...reach, mcpServers: {}, resume: 's' });
  expect(options).toMatchObject({ ...reach, tools: [], persistSession: false });
  expect([options.mcpServers, options.resume]).toEqual([undefined, undefined]);
});

it("puts the Narrator alone in safe mode, on top of the user's environment", () => {
  const safe = { CLAUDE_CODE_SAFE_MODE: '1' };
  expect(optionsOf({ agent: 'Narrator' }, { env: { A: 'b' } }).env).toEqual({ A: 'b', ...safe });
  expect(optionsOf({ agent: 'Narrator' }, {}).env).toMatchObject({ PATH: process.env.PATH, ...safe });
  expect(optionsOf({ agent: 'Coder' }, {}).env).toBeUndefined();
});

it.each([
  [{}, 'initialize'],
  [{ settingsDelivery: 'argv' }, 'argv'],
  [{ pathToClaudeCodeExecutable: '/old/claude' }, undefined],
])('keeps settings off the command line of the bundled program alone: %j', (options, delivery) => {
  for (const agent of ['Coder', 'Narrator'])
    expect(optionsOf({ agent }, options).settingsDelivery).toBe(delivery);
});
