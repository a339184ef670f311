import { asMessage, asMessages, asText, type Message, type Refusal } from './Decoder';

/** How Claude Code words each cause, in the result that it gives the model. */
const SIGNS: [Refusal['cause'], RegExp][] = [
  ['rule', /denied by your permission settings|^Permission to use .* has been denied\.$|^PreToolUse:/s],
  ['protected', /which is a sensitive file/],
];
const OUTSIDE = /^[^']*'(\/[^']*)'.* working directories/s;
const WITHHELD = /^<tool_use_error>.*No such tool available: (\w+)\. \1 is disabled/;

/** Gathers what Claude Code refused and why, which it tells across several messages. */
export class ClaudeRefusals {
  /** The uses of a tool that are under way or have failed, by id. */
  private readonly uses = new Map<unknown, Refusal>();

  constructor(private readonly refused: Map<unknown, Refusal>) {}

  onUse({ id, name, input }: Message): void {
    this.uses.set(id, refusalOf(name, input));
  }

  /** A `permission_denied` message. */
  onDenied({ tool_use_id, decision_reason_type }: Message): void {
    const use = this.uses.get(tool_use_id);
    if (use && decision_reason_type === 'safetyCheck') use.cause = 'protected';
    if (use && (decision_reason_type === 'rule' || decision_reason_type === 'hook')) use.cause = 'rule';
  }

  onToolResult(id: unknown, output: string, isError: boolean): void {
    if (!isError) return void this.uses.delete(id);
    const said = output.slice(0, 2000);
    const withheld = WITHHELD.exec(said)?.[1];
    const use = this.uses.get(id) ?? { tool: withheld ?? '' };
    use.cause ??= SIGNS.find(([, sign]) => sign.test(said))?.[0];
    use.path ??= OUTSIDE.exec(said)?.[1];
    // A tool that was withheld, rather than denied, is missing from the result's list.
    if (withheld) this.refused.set(id, use);
  }

  onResult({ permission_denials }: Message): void {
    for (const { tool_use_id, tool_name, tool_input } of asMessages(permission_denials)) {
      const use = this.uses.get(tool_use_id) ?? refusalOf(tool_name, tool_input);
      this.refused.set(tool_use_id ?? use, use);
    }
  }
}

function refusalOf(tool: unknown, input: unknown): Refusal {
  const { file_path, notebook_path, path, command } = asMessage(input);
  const short = (text: unknown): string | undefined => asText(text).slice(0, 4096) || undefined;
  return { tool: asText(tool), path: short(file_path ?? notebook_path ?? path), command: short(command) };
}
