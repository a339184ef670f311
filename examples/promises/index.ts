// Retry and concurrency from the libraries that you already know: p-retry and p-limit.
import { CodingAgent, defineHarness } from '@openharness/sdk';
import { fakeRunner, reply } from '@openharness/sdk/testing';
import pLimit from 'p-limit';
import pRetry from 'p-retry';

const Build = defineHarness({
  agents: { coder: CodingAgent },
  run({ agents, task }, modules: string[]) {
    const limit = pLimit(2);
    const code = (name: string) =>
      pRetry(() => agents.coder.execute(`Write ${name}`), { retries: 2, minTimeout: 50 });
    return Promise.all(modules.map((name) => limit(() => task(name, () => code(name)))));
  },
});

const runner = fakeRunner({
  Coder: ({ callId }) => reply(callId === 'lexer/Coder' ? new Error('Crashed') : 'Done', { delay: 20 }),
});

void Build.create(['lexer', 'parser', 'printer'], { runner })
  .on('agent:session_end', ({ metadata, error, output }) =>
    console.log(`${metadata.taskId}: ${error?.message ?? output}`),
  )
  .run();
