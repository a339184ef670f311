// Prints the milliseconds of CPU that N events cost on their way into an async sink: node slowSink.mjs CLI N
import { strictEqual } from 'node:assert';
import { createRequire } from 'node:module';
import { setImmediate } from 'node:timers/promises';

const [cli, size] = process.argv.slice(2);
const { defineHarness } = createRequire(cli)('@openharness/sdk');

async function cost(n) {
  let received = 0;
  const next = ({ topic }) => {
    if (topic === 'tick') received++;
    return setImmediate();
  };
  const Workflow = defineHarness({
    agents: {},
    history: false,
    async run({ emit }) {
      for (let i = 0; i < n; i++) emit('tick', { i });
    },
  });
  const before = process.cpuUsage();
  await Workflow.create().pipeTo({ next }).run();
  const { user, system } = process.cpuUsage(before);
  strictEqual(received, n);
  return (user + system) / 1000;
}

// Compiling would inflate the smaller figure, and so hide a cost that grows too fast.
await cost(10_000);
console.log(await cost(Number(size)));
