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
  startWith,
  take,
  takeUntil,
} from 'rxjs';
import type { HarnessEvent } from '../../events/HarnessEvent';
import { NOTHING_USED } from '../../events/Tally';
import { ofType } from '../../operators/ofType';
import { progress } from '../../operators/progress';
import { usage } from '../../operators/usage';
import { linesOf } from '../linesOf';
import { printable } from '../printable';
import { summary } from '../summary';
import { activities, type Work } from './activities';
import { FRAME_MS, liveArea } from './liveArea';
import { tint } from './paint';
import { rowsOf } from './width';

const [HIDE_CURSOR, SHOW_CURSOR] = ['\x1b[?25l', '\x1b[?25h'];
const [NO_WRAP, WRAP] = ['\x1b[?7l', '\x1b[?7h'];

/** Lines that scroll up for good, or the live area as it now is. */
type Update = { lines: string[] } | { area: string[] };

interface Drawn {
  area: string[];
  text: string;
}

/** What to write to a terminal, so that finished work scrolls up above a live area. */
export function terminal(stream: WriteStream, verbose: boolean): OperatorFunction<HarnessEvent, string> {
  return connect((events$) =>
    merge(
      areaOf(events$, stream).pipe(map((area) => ({ area }))),
      events$.pipe(
        filter((event) => verbose || !isShownLive(event)),
        map((event) => ({ lines: linesOf(event, verbose) })),
      ),
      events$.pipe(
        summary(),
        map((line) => ({ lines: [line] })),
      ),
    ).pipe(
      scan<Update, Drawn>(({ area }, update) => draw(area, update, stream.columns || 80), {
        area: [],
        text: '',
      }),
      map(({ text }) => text),
      filter(Boolean),
    ),
  );
}

function isShownLive(event: HarnessEvent): boolean {
  if (event.topic === 'validation:complete') return event.passed === true;
  return event.topic === 'task:start' || (event.type === 'narrative' && event.metadata.taskId !== undefined);
}

function areaOf(events$: Observable<HarnessEvent>, stream: WriteStream): Observable<string[]> {
  return combineLatest({
    start: events$.pipe(
      take(1),
      map(({ timestamp }) => +timestamp),
    ),
    work: events$.pipe(activities(), startWith<Work>(new Map())),
    progress: events$.pipe(progress(), startWith({ total: 0, completed: 0, failed: 0, running: [] })),
    used: events$.pipe(
      usage(),
      map(({ total }) => total),
      startWith(NOTHING_USED),
    ),
    phases: events$.pipe(
      ofType('phase'),
      scan((open, { status }) => open + (status === 'start' ? 1 : -1), 0),
      startWith(0),
    ),
    tick: merge(interval(FRAME_MS), fromEvent(stream, 'resize')).pipe(startWith(0)),
  }).pipe(
    takeUntil(events$.pipe(ignoreElements(), endWith(true))),
    map((state) => {
      // Between two tasks the bar stays. Between two phases the terminal is free, so a workflow can ask a question.
      const isIdle = state.work.size === 0 && (state.phases === 0 || state.progress.total === 0);
      const size = { columns: stream.columns || 80, rows: stream.rows || 24 };
      return isIdle ? [] : ['', ...liveArea({ ...state, ...size, now: asyncScheduler.now() })];
    }),
    endWith([]),
  );
}

/** The cursor is hidden only within a write, so even a killed process leaves the terminal as it should be. */
function draw(before: string[], update: Update, columns: number): Drawn {
  const { area = before, lines = [] } = update as { area?: string[]; lines?: string[] };
  if (lines.length === 0 && (area === before || area.join() === before.join())) return { area, text: '' };

  // A window that has narrowed since the last write has wrapped the area.
  const height = before.reduce((rows, line) => rows + rowsOf(line, columns), 0);
  const erase = height > 0 ? `\r\x1b[${height}A\x1b[J` : '';
  const scrolled = erase + lines.map((line) => `${tint(printable(line))}\n`).join('');
  if (area.length === 0) return { area, text: scrolled };
  return { area, text: `${HIDE_CURSOR}${scrolled}${NO_WRAP}${area.join('\n')}\n${WRAP}${SHOW_CURSOR}` };
}
