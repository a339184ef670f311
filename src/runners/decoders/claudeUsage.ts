import type { Usage } from '../../events/RunnerEvent';
import { asMessage, asNumber, type Message } from './Decoder';

/** `total`, and the tokens of one more `usage` object. The API, Claude Code and Cursor spell its fields apart. */
export function addCall(total: Usage | undefined, usage: Message): Usage {
  const sum = (...fields: string[]): number => fields.reduce((n, field) => n + asNumber(usage[field]), 0);
  return {
    ...total,
    inputTokens:
      (total?.inputTokens ?? 0) +
      sum('input_tokens', 'cache_read_input_tokens', 'cache_creation_input_tokens') +
      sum('inputTokens', 'cacheReadInputTokens', 'cacheCreationInputTokens') +
      sum('cacheReadTokens', 'cacheWriteTokens'),
    outputTokens: (total?.outputTokens ?? 0) + sum('output_tokens', 'outputTokens'),
  };
}

/** What a `result` message says that the whole call used. */
export function usageOfResult({ usage, modelUsage, total_cost_usd }: Message): Usage | undefined {
  // `usage` leaves out subagents, and a turn that the budget cut short.
  const byModel = Object.values(asMessage(modelUsage));
  const parts = byModel.length > 0 ? byModel : [usage];
  const tokens = parts.map(asMessage).reduce<Usage>(addCall, { inputTokens: 0, outputTokens: 0 });
  if (typeof total_cost_usd === 'number') return { ...tokens, costUsd: total_cost_usd };
  return parts[0] ? tokens : undefined;
}
