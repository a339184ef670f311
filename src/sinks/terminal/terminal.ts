import type { WriteStream } from 'node:tty';
import {
  asyncScheduler,
  combineLatest,
  connect,
  endWith,
  filter,
  fromEvent,
  ignoreElements,
  interval,
  map,
  merge,
  type Observable,
  type OperatorFunction,
  scan,
  share,
  startWith,
  take,
  takeUntil,
} from 'rxjs';
import type { HarnessEvent } from '../../events/HarnessEvent';
import { ofType } from '../../operators/ofType';
import { consoleLines } from '../consoleLines';
import { withOverview } from '../overview/withOverview';
import { printable } from '../printable';
import { summary } from '../summary';
import { type Activities, FRAME_MS, renderLiveArea, trackActivities } from './liveArea';
import { countRows, paintLine } from './styling';

const [HIDE_CURSOR, SHOW_CURSOR] = ['\x1b[?25l', '\x1b[?25h'];
const [NO_WRAP, WRAP] = ['\x1b[?7l', '\x1b[?7h'];

/** Lines that scroll up for good, or new contents for the live area. */
type Update = { lines?: string[]; area?: string[] };
/** The live area on screen, and the text to write to get there. */
type Frame = { area: string[]; text: string };
const BLANK: Frame = { area: [], text: '' };

/** What to write to a terminal, so that finished work scrolls up above a live area. */
export function terminal(stream: WriteStream, verbose: boolean): OperatorFunction<HarnessEvent, string> {
  return connect((events$) =>
    merge(
      liveAreaUpdates(events$, stream).pipe(map((area) => ({ area }))),
      events$.pipe(
        filter((event) => verbose || !isShownLive(event)),
        map((event) => ({ lines: consoleLines(event, verbose) })),
      ),
      events$.pipe(
        summary(),
        map((line) => ({ lines: [line] })),
      ),
    ).pipe(
      scan(({ area }: Frame, update: Update) => draw(area, update, stream.columns || 80), BLANK),
      map(({ text }) => text),
      filter(Boolean),
    ),
  );
}

function isShownLive(event: HarnessEvent): boolean {
  if (event.topic === 'validation:complete') return event.passed === true;
  return event.topic === 'task:start' || (event.type === 'narrative' && event.metadata.taskId !== undefined);
}

function liveAreaUpdates(events$: Observable<HarnessEvent>, stream: WriteStream): Observable<string[]> {
  const inRun$ = events$.pipe(withOverview(), share());
  return combineLatest({
    run: inRun$.pipe(
      map(({ run }) => run),
      take(1),
    ),
    activities: inRun$.pipe(trackActivities(), startWith<Activities>(new Map())),
    phases: events$.pipe(
      ofType('phase'),
      scan((open, { status }) => open + (status === 'start' ? 1 : -1), 0),
      startWith(0),
    ),
    tick: merge(
      interval(FRAME_MS),
      fromEvent(stream, 'resize'),
      events$.pipe(ofType('harness:plan', 'harness:command', 'harness:question', 'harness:answer')),
    ).pipe(startWith(0)),
  }).pipe(
    takeUntil(events$.pipe(ignoreElements(), endWith(true))),
    map((state) => {
      // Between two tasks the bar stays. Between two phases the terminal is free, so a workflow can ask a question.
      const isIdle = state.activities.size === 0 && (state.phases === 0 || state.run.counts.total === 0);
      const size = { columns: stream.columns || 80, rows: stream.rows || 24 };
      // Each frame would erase the answer that is being typed.
      return isIdle || state.run.questions.length > 0
        ? []
        : ['', ...renderLiveArea({ ...state, ...size, now: asyncScheduler.now() })];
    }),
    endWith([]),
  );
}

/** The cursor is hidden only within a write, so even a killed process leaves it visible. */
function draw(before: string[], update: Update, columns: number): Frame {
  const { area = before, lines = [] } = update;
  if (lines.length === 0 && (area === before || area.join() === before.join())) return { area, text: '' };

  // A window that has narrowed since the last write has wrapped the area.
  const height = before.reduce((rows, line) => rows + countRows(line, columns), 0);
  const erase = height > 0 ? `\r\x1b[${height}A\x1b[J` : '';
  const scrolled = erase + lines.map((line) => `${paintLine(printable(line))}\n`).join('');
  if (area.length === 0) return { area, text: scrolled };
  return { area, text: `${HIDE_CURSOR}${scrolled}${NO_WRAP}${area.join('\n')}\n${WRAP}${SHOW_CURSOR}` };
}
