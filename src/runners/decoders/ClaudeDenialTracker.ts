import type { RawDenial } from './Decoder';
import { asMessage, asMessages, asText, type Message } from './Message';

/** How Claude Code words each cause, in the result that it gives the model. */
const CAUSE_PATTERNS: [RawDenial['cause'], RegExp][] = [
  ['rule', /denied by your permission settings|^Permission to use .* has been denied\.$|^PreToolUse:/s],
  ['protected', /which is a sensitive file/],
];
const OUTSIDE = /^[^']*'(\/[^']*)'.* working directories/s;
const WITHHELD = /^<tool_use_error>.*No such tool available: (\w+)\. \1 is disabled/;

/** Collects which tool uses Claude Code denied and why, which it reports across several messages. */
export class ClaudeDenialTracker {
  /** The uses of a tool that are under way or have failed, by id. */
  private readonly uses = new Map<unknown, RawDenial>();
  readonly denied = new Map<unknown, RawDenial>();

  onUse({ id, name, input }: Message): void {
    this.uses.set(id, parseToolUse(name, input));
  }

  onPermissionDenied({ tool_use_id, decision_reason_type }: Message): void {
    const use = this.uses.get(tool_use_id);
    if (use && decision_reason_type === 'safetyCheck') use.cause = 'protected';
    if (use && (decision_reason_type === 'rule' || decision_reason_type === 'hook')) use.cause = 'rule';
  }

  onToolResult(id: unknown, output: string, isError: boolean): void {
    if (!isError) return void this.uses.delete(id);
    const errorText = output.slice(0, 2000);
    const withheld = WITHHELD.exec(errorText)?.[1];
    const use = this.uses.get(id) ?? { tool: withheld ?? '' };
    use.cause ??= CAUSE_PATTERNS.find(([, pattern]) => pattern.test(errorText))?.[0];
    use.path ??= OUTSIDE.exec(errorText)?.[1];
    // A tool that was withheld, rather than denied, is missing from the result's list.
    if (withheld) this.denied.set(id, use);
  }

  onResult({ permission_denials }: Message): void {
    for (const { tool_use_id, tool_name, tool_input } of asMessages(permission_denials)) {
      const use = this.uses.get(tool_use_id) ?? parseToolUse(tool_name, tool_input);
      this.denied.set(tool_use_id ?? use, use);
    }
  }
}

function parseToolUse(tool: unknown, input: unknown): RawDenial {
  const { file_path, notebook_path, path, command } = asMessage(input);
  const truncate = (text: unknown): string | undefined => asText(text).slice(0, 4096) || undefined;
  return {
    tool: asText(tool),
    path: truncate(file_path ?? notebook_path ?? path),
    command: truncate(command),
  };
}
