// What the text of `--until` means. The journal stores the text, so that each launch resolves it anew.
import { refuse } from '../options/validate';

export const STOP_TIME = 'a time of day, such as 07:00 or 7am, or a date and time, such as 2030-01-31T07:00';

const TIME_OF_DAY = /^(\d\d?)(?::([0-5]\d))? ?([ap]m)?$/i;
const DATE_AND_TIME = /^(\d{4}-\d\d-\d\d)[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:?\d\d)?$/;

/** The moment that the text names, if it names one. A time of day is the next such local time. */
export function findStopTime(text: string, now = new Date()): Date | undefined {
  return findTimeOfDay(text, now) ?? findDateAndTime(text);
}

/** `findStopTime`, for text that may not have passed the flag's parser. */
export function resolveStopTime(text: string): Date {
  return findStopTime(text) ?? refuse('--until', text, STOP_TIME);
}

/** What a resume keeps of a stored `--until`. A date that has passed would stop every resume at once. */
export function unlessPassed(text: string | undefined): string | undefined {
  return text !== undefined && resolveStopTime(text) > new Date() ? text : undefined;
}

function findTimeOfDay(text: string, now: Date): Date | undefined {
  const [, hourText, minuteText, half] = TIME_OF_DAY.exec(text) ?? [];
  const [given, minute] = [Number(hourText), Number(minuteText ?? 0)];
  if (!(half ? given >= 1 && given <= 12 : minuteText && given <= 23)) return undefined;
  const hour = half ? (given % 12) + (/pm/i.test(half) ? 12 : 0) : given;
  const inDays = (days: number): Date =>
    new Date(now.getFullYear(), now.getMonth(), now.getDate() + days, hour, minute);
  const [today, tomorrow] = [inDays(0), inDays(1)];
  if (today > now) return today;
  // When the clocks go back, a time of day comes twice, and `Date` gives the first.
  const again = new Date(+today + (tomorrow.getTimezoneOffset() - today.getTimezoneOffset()) * 60_000);
  return again > now && again.getHours() === hour && again.getMinutes() === minute ? again : tomorrow;
}

function findDateAndTime(text: string): Date | undefined {
  const day = DATE_AND_TIME.exec(text)?.[1];
  const time = new Date(text);
  // `Date` takes February 30 for a day in March.
  return day && !Number.isNaN(+time) && new Date(day).toISOString().startsWith(day) ? time : undefined;
}
