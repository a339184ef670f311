// With no Mastra instance, and so with no storage.
import { createStep, createWorkflow } from '@mastra/core/workflows';
import { z } from 'zod';
import { hear, measure, upTo, WIDTH } from '../measure.mjs';

const flow = (schema = z.number()) =>
  createWorkflow({ id: 'flow', inputSchema: schema, outputSchema: schema });
const step = (id, execute) => createStep({ id, inputSchema: z.number(), outputSchema: z.number(), execute });
const addOne = (id) => step(id, async ({ inputData }) => inputData + 1);

function runner(workflow, inputData) {
  workflow.commit();
  return async () => {
    const output = (await workflow.createRun()).stream({ inputData });
    for await (const chunk of output.fullStream) hear(chunk);
    return (await output.result).result;
  };
}

await measure({
  seq: (n) =>
    runner(
      flow().dountil(addOne('add'), async ({ inputData }) => inputData >= n),
      0,
    ),
  three: () => runner(flow().then(addOne('a')).then(addOne('b')).then(addOne('c')), 0),
  fan(n) {
    const double = step('double', async ({ inputData }) => 2 * inputData);
    return runner(flow(z.array(z.number())).foreach(double, { concurrency: WIDTH }), upTo(n));
  },
  emit(n) {
    const speak = step('speak', async ({ writer }) => {
      for (let i = 0; i < n; i++) await writer.write({ i });
      return n;
    });
    return runner(flow().then(speak), 0);
  },
});
