import type { OperatorFunction } from 'rxjs';
import type { HarnessEvent } from '../../events/HarnessEvent';
import { requirePeer } from '../../options/requirePeer';
import { TEXT } from '../../options/rules';
import { refuseUnlessOptions, rule, validate } from '../../options/validate';
import type { AgUiEvent, AgUiOptions } from './types';

export type { AgUiEvent, AgUiOptions };

/**
 * Turns a run's events into those of the AG-UI protocol. It needs `@ag-ui/core`, which you install yourself.
 * A question ends the protocol's run with an interrupt, and its answer starts the next. The output never errors.
 *
 * @example
 * Workflow.stream(input).pipe(toAgUi({ threadId, runId })).subscribe((event) => response.write(encoder.encode(event)));
 */
export function toAgUi(options: AgUiOptions = {}): OperatorFunction<HarnessEvent, AgUiEvent> {
  refuseUnlessOptions('toAgUi()', options, '{ threadId, runId }');
  validate(options, {
    threadId: TEXT,
    runId: TEXT,
    after: rule('the metadata.seq of a RUN_FINISHED event', Number.isInteger),
    unanswered: rule("'wait' or 'park'", (value) => value === 'wait' || value === 'park'),
  });
  requirePeer((): unknown => require('@ag-ui/core'), 'toAgUi()', '@ag-ui/core');
  const { translateRuns } = require('./translateRuns') as typeof import('./translateRuns');
  return (events$) => translateRuns(events$, options);
}
