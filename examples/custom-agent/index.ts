// An agent of your own, whose reply is checked against a schema and typed by it.
import { Agent, Monologue, wrapAgent } from '@openharness/sdk';
import { fakeRunner } from '@openharness/sdk/testing';
import { z } from 'zod';

const Triage = z.object({ severity: z.enum(['low', 'high']), summary: z.string() });

class Triager extends Agent {
  @Monologue()
  execute(report: string) {
    return this.ask(`Triage this bug report: ${report}`, { schema: Triage });
  }
}

// The first reply does not fit, so the agent asks once more. Leave the runner out to ask Claude Code.
const runner = fakeRunner({ Triager: ['Pretty bad.', { severity: 'high', summary: 'Exports lose data.' }] });

void wrapAgent(Triager, { runner })
  .on('narrative', ({ agent, text }) => console.log(`[${agent}] ${text}`))
  .run('The export drops the last row')
  .then(({ severity }) => console.log(`severity: ${severity}`));
