import type { Tally } from '../events/Tally';

/** `0.4s`, `12s`, `3m 05s`, `1h 20m`. */
export function formatDuration(ms: number): string {
  const seconds = Math.round(ms / 1000);
  const pair = (large: string, small: number, unit: string): string =>
    `${large} ${String(small).padStart(2, '0')}${unit}`;
  if (ms < 9950) return `${(ms / 1000).toFixed(1)}s`;
  if (seconds < 60) return `${seconds}s`;
  if (seconds < 3600) return pair(`${Math.floor(seconds / 60)}m`, seconds % 60, 's');
  return pair(`${Math.floor(seconds / 3600)}h`, Math.floor(seconds / 60) % 60, 'm');
}

export const formatNumber = (value: number): string => value.toLocaleString('en-US');

export function formatTokens({ inputTokens, outputTokens }: Tally): string {
  return formatNumber(inputTokens + outputTokens);
}

/** Empty, rather than `$0.00`, when no agent reported a cost. */
export function formatCost({ costUsd }: Tally): string {
  return costUsd === 0 ? '' : `$${costUsd.toFixed(costUsd < 0.01 ? 4 : 2)}`;
}
