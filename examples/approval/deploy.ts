import { Agent, askUser, defineHarness } from '@openharness/sdk';
import { z } from 'zod';

class Releaser extends Agent {}

const Decision = z.object({ approved: z.boolean(), by: z.string() });
const THREE_DAYS = 3 * 24 * 3_600_000;

/** Plans a deploy, and carries it out only once a person has approved that very plan. */
export const Deploy = defineHarness({
  agents: { releaser: Releaser },
  async run({ agents, task }, version: string) {
    const plan = await task('plan', () => agents.releaser.ask(`Plan the deploy of ${version}.`));
    const { approved, by } = await askUser('deploy', {
      text: `Deploy ${version}?`,
      // An answer holds only for these details, so a changed plan is asked about again.
      details: plan,
      schema: Decision,
      timeoutMs: THREE_DAYS,
      default: { approved: false, by: 'the time limit' },
    });
    if (!approved) return `${version} was declined by ${by}.`;

    const allowedTools = ['Bash(npm run deploy *)'];
    await task('deploy', () => agents.releaser.ask(`Carry out this plan: ${plan}`, { allowedTools }));
    return `${version} is live, approved by ${by}.`;
  },
});
