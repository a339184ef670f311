import { Command, Option } from 'commander';
import { classifyIntent } from '../request/intent/classifyIntent';
import { validateRequest, resolveIntent } from '../request/requestWorkflow';
import { askIntent } from './dialogue';
import { launch } from './launch';
import { type RunFlags, withRunFlags } from './runFlags';

export function askCommand(): Command {
  const command = new Command('ask')
    .description('answer a question, or take a request from requirements to verified code')
    .argument('<request...>', 'what you want, in plain words')
    .addOption(
      new Option('--intent <kind>', 'whether it asks for a change or an answer').choices(['write', 'read']),
    )
    .option('-y, --yes', 'carry out the plan without asking');
  return withRunFlags(command).option('--replay <file>', 'replay a recording, with no agent').action(ask);
}

async function ask(words: string[], flags: RunFlags): Promise<void> {
  const request = words.join(' ');
  validateRequest(request);
  let { intent } = flags;
  // A replay takes the intent from its recording.
  if (flags.replay === undefined) {
    if (!intent && classifyIntent(request) === 'ambiguous') intent = await askIntent();
    intent = resolveIntent({ request, intent });
  }
  await launch({ command: 'ask', argument: request, flags: { ...flags, intent } });
}
