import type { VNode } from 'preact';
import type { RunState } from '../model/View';

const NOTICES: Partial<Record<RunState, string>> = {
  waiting: 'The run has written no event yet. This page shows it as soon as it does.',
  dead: 'The recording breaks off, and no process here is writing it. If the run has a journal, “harness resume” goes on with it.',
  snapshot: 'The run was still at work when this file was saved.',
  disconnected: '“harness view” does not answer, so the run may have gone on. This page keeps trying.',
};

/** Says why the page may not show all of a run. */
export function Notice({ state, problem }: { state: RunState; problem?: string }): VNode | null {
  const text = problem ?? NOTICES[state];
  return text ? (
    <p class="notice" role="alert">
      {text}
    </p>
  ) : null;
}
