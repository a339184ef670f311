import { CodingAgent, defineHarness } from '@openharness/sdk';
import { of } from 'rxjs';
import { Journal } from '../../src/recording/Journal';

const usage = { inputTokens: 10, outputTokens: 2, costUsd: 0.25 };
const reply$ = of({ kind: 'session_end' as const, output: 'ok', usage });

let lastId = '';

/** A journal with no recording yet. Its id differs from the last one's. */
export function newJournal(cwd, invocation = {}) {
  while (new Date().toISOString() === lastId);
  const journal = Journal.create(cwd);
  lastId = new Date().toISOString();
  journal.save({ command: 'flow', argument: 'flow.ts', flags: {}, ...invocation });
  return journal;
}

/** A workflow that is to record to a new journal. A call costs $0.25. */
export function prepare(
  cwd,
  run,
  {
    invocation = {},
    journal = newJournal(cwd, invocation),
    ...options
  }: Record<string, unknown> & { journal?: Journal; invocation?: object } = {},
) {
  const harness = defineHarness({ agents: { coder: CodingAgent }, run }).create(undefined, {
    cwd,
    record: journal.recording,
    runner: () => reply$,
    events: { onNarrative: false },
    ...options,
  });
  return { journal, harness };
}

/** The journal of a workflow that has run to its end, whatever that was. */
export async function journalOf(cwd, run, options?) {
  const { journal, harness } = prepare(cwd, run, options);
  await harness.run().catch(() => {});
  return journal;
}

export const fail = (message = 'broken') => Promise.reject(new Error(message));
