// Reads errors, whether live or from JSON. It imports nothing, so that the timeline page can use it.

/** Stored format: a recording keeps no class, and other cancellations have the same code. */
export const BY_COMMAND = ' was cancelled by a command.';

/** The `code` of a `HarnessError`, or of any other error that has one. */
export function codeOf(thrown: unknown): string | undefined {
  const code = (thrown as { code?: unknown } | null | undefined)?.code;
  return typeof code === 'string' ? code : undefined;
}

/** Whether an error is a `TaskCancelledError`, or one that a recording has restored. */
export function isCancelByCommand(error: unknown): boolean {
  return codeOf(error) === 'CANCELLED' && String((error as Error).message).endsWith(BY_COMMAND);
}
