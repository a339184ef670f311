import { handOver } from './handOver';

/** Time for what the workflow has left running, such as a notice that it did not await. */
const GRACE_MS = 1000;

/**
 * Runs the command of a workflow file, unless another copy of this package takes it over. Afterwards it ends the
 * process, which a timer or a connection of that file would keep alive for ever.
 */
export async function withWorkflowFile(file: string, run: () => Promise<void>): Promise<void> {
  if (handOver(file)) return;
  const exitOnceWritten = (): boolean =>
    process.stdout.write('', () => process.stderr.write('', () => process.exit()));
  await run().finally(() => setTimeout(exitOnceWritten, GRACE_MS).unref());
}
