const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const AMOUNT = /(\d+(?:\.\d+)?) ?(ms|[smhd])[a-z]*/g;

/** When a usage limit ends, if its notice says so. A time with no zone is local, as the programs print it. */
export function endOfLimit(notice: string, now = new Date()): Date | undefined {
  const end = new Date(timeIn(notice, now));
  return Number.isNaN(end.getTime()) ? undefined : end;
}

function timeIn(notice: string, now: Date): number {
  const seconds = /limit reached\|(\d{10})\b/i.exec(notice)?.[1];
  if (seconds) return Number(seconds) * 1000;

  // "try again in 2 hours 5 minutes", "in 1m30.5s"
  const wait = /try again in ((?:[\d.]+ ?[a-z]+(?:,? (?:and )?)?)+)/.exec(notice.toLowerCase())?.[1] ?? '';
  const parts = [...wait.matchAll(AMOUNT)].map(
    ([, amount, unit = '']) => Number(amount) * (UNIT_MS[unit] ?? 0),
  );
  if (parts.length > 0) return parts.reduce((sum, part) => sum + part, now.getTime());

  // "try again at 7:06 AM", "at Oct 2nd, 2030 7:06 AM"
  const at = /try again at (?:(\w{3} \d+)\w\w, (\d{4}) )?(\d+:\d\d [AP]M)/i.exec(notice);
  if (!at) return NaN;
  const day = at[1] ? `${at[1]} ${at[2]}` : now.toDateString();
  // The seconds are cut off, so only the end of that minute is certain.
  return Date.parse(`${day} ${at[3]}`) + 60_000;
}
