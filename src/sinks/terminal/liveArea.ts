import stringWidth from 'string-width';
import type { Tally } from '../../events/Tally';
import type { Progress } from '../../operators/progress';
import { cost, duration } from '../figures';
import { excerpt } from '../printable';
import type { Activity, Work } from './activities';
import { paint } from './paint';
import { fit } from './width';

/** All that the live area shows. */
export interface Picture {
  work: Work;
  progress: Progress;
  used: Tally;
  start: number;
  now: number;
  columns: number;
  rows: number;
}

export const FRAME_MS = 125;
const SPINNER = [...'⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏'];

/** The lines of the live area. None is wider than the window, and together they take half its height at most. */
export function liveArea(picture: Picture): string[] {
  const { work } = picture;
  const room = Math.max(1, Math.floor(picture.rows / 2) - 2);
  const width = Math.min(picture.columns - 1, 120);
  const shown = firstOf(work, work.size <= room ? room : room - 1);
  const hasDetails = work.size * 2 <= room;

  const lines = shown.flatMap((activity) => {
    const wait = waitOf(activity, picture.now);
    const narrative =
      activity.narrative && paint('dim', fit(`    💭 ${excerpt(activity.narrative, 200)}`, width));
    const detail = wait ? paint('yellow', fit(`    ${wait}`, width)) : narrative;
    return [
      titleOf(activity, picture.now, width, hasDetails ? undefined : wait),
      ...(hasDetails && detail ? [detail] : []),
    ];
  });
  if (shown.length < work.size)
    lines.push(paint('dim', fit(`  … ${work.size - shown.length} more at work`, width)));
  return [...lines, barOf(picture, width)].slice(-Math.max(1, picture.rows - 2));
}

function firstOf(work: Work, count: number): Activity[] {
  const first: Activity[] = [];
  for (const activity of work.values()) {
    if (first.length === count) break;
    first.push(activity);
  }
  return first;
}

function titleOf(
  { id, description, start, attempt, doing }: Activity,
  now: number,
  width: number,
  wait?: string,
): string {
  const name =
    id === undefined ? excerpt(doing ?? '', 200) : `[${excerpt(id, 60)}] ${excerpt(description ?? '', 200)}`;
  const facts = [
    attempt > 1 && `attempt ${attempt}`,
    wait ?? (id !== undefined && excerpt(doing ?? '', 24)),
    duration(Math.max(0, now - +start)),
  ];
  // In a narrow window the facts give way to the name.
  const right = fit(facts.filter(Boolean).join(' · '), width - 18);
  const left = fit(name, width - 6 - stringWidth(right));
  const gap = ' '.repeat(Math.max(0, width - 4 - stringWidth(left) - stringWidth(right)));
  const spinner = SPINNER[Math.floor(now / FRAME_MS) % SPINNER.length] as string;
  return `  ${paint('cyan', spinner)} ${left}${gap}${paint(attempt > 1 || wait ? 'yellow' : 'dim', right)}`;
}

function waitOf({ until }: Activity, now: number): string | undefined {
  if (!until || +until <= now) return undefined;
  const end = until.toLocaleString('sv').slice(+until - now < 86_400_000 ? 11 : 0);
  return `waits until ${end} (${duration(+until - now)} left)`;
}

function barOf({ progress: { total, completed, failed }, used, start, now }: Picture, width: number): string {
  const facts = [
    total > 0 && `${completed}/${total}`,
    failed > 0 && `${failed} failed`,
    duration(Math.max(0, now - start)),
    cost(used),
  ];
  const text = fit(facts.filter(Boolean).join(' · '), width - 2);
  const length = Math.min(30, width - 4 - stringWidth(text));
  if (total === 0 || length < 5) return `  ${text}`;
  const [good, ended] = [completed, completed + failed].map((count) =>
    Math.round((length * count) / total),
  ) as [number, number];
  const bar =
    paint('green', '█'.repeat(good)) +
    paint('red', '▓'.repeat(ended - good)) +
    paint('dim', '░'.repeat(length - ended));
  return `  ${bar}  ${text}`;
}
