import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Agent, defineHarness } from '@openharness/sdk';
import { queueRunner } from '@openharness/sdk/queue';
import { listProcesses } from '../../src/process/listProcesses';
import { read, until } from '../support/exec';
import { Pool } from '../support/pool';

const pools: Pool[] = [];
afterEach(() => Promise.all(pools.splice(0).map((pool) => pool.close())));

export function startPool(options?) {
  pools.push(new Pool());
  return pools.at(-1).start(options);
}

/** A worker's script that runs its prompt as shell, so that each spec says what its agent does. */
export const OBEY = 'eval "$KO_PROMPT"';

/** A harness that makes these calls in turn, and gives their replies. */
export function calling(
  pool,
  cwd,
  prompts,
  { ask = {}, queue = {}, ...options } = {} as Record<string, object>,
) {
  const said = [];
  const harness = defineHarness({
    agents: { agent: Agent },
    async run({ agents }) {
      const replies = [];
      for (const prompt of [prompts].flat())
        replies.push(await agents.agent.ask(prompt, { access: 'edit', ...ask }));
      return replies;
    },
  })
    .create(undefined, { cwd, runner: queueRunner({ url: pool.url, ...queue }), ...options })
    .on('harness:status', ({ message }) => said.push(message));
  return { harness, said, hears: (text) => until(() => said.some((message) => message.includes(text))) };
}

/** Shell that waits until the spec makes `$OUT/go`, with its pid in `$OUT/waiting`. */
export const WAIT =
  'echo $$ > "$OUT/pid"; mv "$OUT/pid" "$OUT/waiting"; while [ -d "$OUT" ] && [ ! -e "$OUT/go" ]; do sleep 0.05; done';

export async function waitingAgent(pool) {
  await until(() => existsSync(join(pool.dir, 'waiting')));
  const pid = Number(read(pool.dir, 'waiting'));
  return { isAlive: () => listProcesses().some((one) => one.pid === pid) };
}

/** The keys that calls make, as against the few that are always there. */
export async function keysOfCalls(pool) {
  return (await pool.client.keys('*')).filter(
    (key) => !/:(meta|id|events|marker|stalled|stalled-check|workers)$/.test(key),
  );
}
