import type { VNode } from 'preact';
import { runState, type RunState, type View } from '../model/View';
import { linkToRun } from '../server';

const NOTICES: Partial<Record<RunState, string>> = {
  unstarted: 'The run has written no event yet. This page shows it as soon as it does.',
  dead: 'The recording breaks off, and no process here is writing it. If the run has a journal, “harness resume” goes on with it.',
  paused: 'The run is paused. Calls that had begun go on to their end, and no other call starts.',
  snapshot: 'The run was still at work when this file was saved.',
};

const CONNECTION_NOTICES = {
  retrying:
    '“harness view” does not answer, so this page may be out of date. It keeps trying. If you have started “harness view” again, open the new URL that it printed.',
  refused:
    'This page has stopped updating: the server refuses it, as after a restart of “harness view”, which makes a new token. Open the new URL that it printed.',
};

/** Says why the page may not show all of a run, or not the latest run. */
export function Notices({ view }: { view: View }): VNode {
  const { connection, status } = view;
  const text = connection ? CONNECTION_NOTICES[connection] : (status?.problem ?? NOTICES[runState(view)]);
  return (
    <>
      {text && (
        <p class="notice" role="alert">
          {text}
        </p>
      )}
      {status?.newerRun && !connection && (
        <p class="notice news" role="alert">
          A newer run has started in this folder.{' '}
          <a href={linkToRun(status.newerRun)}>Show run {status.newerRun}</a>
        </p>
      )}
    </>
  );
}
