import { once } from 'node:events';
import { relative } from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';
import { say } from './say';
import { untilInterrupted } from './signals';

export function viewCommand(): Command {
  return new Command('view')
    .description('show the timeline of the last run, or that one, in a browser; live or afterwards')
    .argument('[run|file]', 'the id of a run in .harness/runs, or a recording')
    .option('--out <file>', 'write one self-contained HTML file, and serve nothing', parseFile)
    .addOption(
      new Option('--port <n>', 'serve on this port; default: a free one')
        .argParser(parsePort)
        .conflicts('out'),
    )
    .action(view);
}

async function view(run: string | undefined, flags: { out?: string; port?: number }): Promise<void> {
  const { findRecording, savePage, servePage } = require('../viewer') as typeof import('../viewer');
  const recording = findRecording(process.cwd(), run);

  if (flags.out !== undefined) {
    savePage(recording, flags.out);
    say(`Wrote ${flags.out}. It holds the run's prompts, output and patches: read it before you share it.`);
    return;
  }
  await untilInterrupted(async (signal) => {
    const served = await servePage(recording, flags.port);
    say(`Showing ${relative(process.cwd(), recording)} until Ctrl-C, at:`);
    process.stdout.write(`${served.url}\n`);
    if (!signal.aborted) await once(signal, 'abort');
    await served.close();
  });
}

function parseFile(text: string): string {
  if (text !== '') return text;
  throw new InvalidArgumentError('Give a file, such as run.html.');
}

function parsePort(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError('Give a port, from 0 to 65535.');
}
