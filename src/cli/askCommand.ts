import { Command, Option } from 'commander';
import { classifyIntent } from '../request/intent/classifyIntent';
import { validateRequest, resolveIntent } from '../request/requestWorkflow';
import { applyConfig } from './config/applyConfig';
import { askIntent } from './dialogue';
import { launch } from './launch';
import { onBranch } from './onBranch';
import { readFlags, type RunFlags, withOpposites, withReplayFlag, withRunFlags } from './runFlags';

/** Settings that were written for another list or run than that of a request. */
const FOR_RUN_ALONE = ['only', 'skip', 'limit', 'input', 'record', 'replay'];

export function askCommand(): Command {
  return withOpposites(withReplayFlag(withRunFlags(new Command('ask'))))
    .summary('answer a question, or plan and make a change')
    .description('answer a question, or take a request from requirements to verified code')
    .argument('<request...>', 'what you want, in plain words')
    .optionsGroup('For a request:')
    .addOption(
      new Option('--intent <kind>', 'whether it asks for a change or an answer').choices(['write', 'read']),
    )
    .option('-y, --yes', 'carry out the plan without asking')
    .action(ask);
}

async function ask(words: string[], typed: RunFlags, command: Command): Promise<void> {
  const request = words.join(' ');
  validateRequest(request);
  let { intent } = typed;
  // A replay takes the intent from its recording.
  if (typed.replay === undefined) {
    if (!intent && classifyIntent(request) === 'ambiguous') intent = await askIntent();
    intent = resolveIntent({ request, intent });
  }
  // What is set to follow a night, such as a push, must not follow a question.
  applyConfig(command, (key) => !FOR_RUN_ALONE.includes(key) && !(key === 'onEnd' && intent === 'read'));
  const flags = { ...readFlags(command), intent };
  await onBranch(flags, () => launch({ command: 'ask', argument: request, flags }));
}
