import type { HarnessEvent } from '../../../events/HarnessEvent';
import { stripFence } from '../../../request/stripFence';
import type { Bar, RunDocument } from './Bar';
import { toText } from './labels';
import { memoName } from './TaskWork';

/** Collects the documents of a request. The memo `saved` follows the call whose reply became the document. */
export class Documents {
  private readonly byName = new Map<string, RunDocument>();
  private lastReply?: { author: Bar; text: string };

  get all(): RunDocument[] {
    return [...this.byName.values()];
  }

  add(event: HarnessEvent, bar: Bar): void {
    if (event.topic === 'agent:session_end' && bar.kind === 'call')
      this.lastReply = { author: bar, text: event.output };
    if (event.topic !== 'harness:memo') return;

    const memo = memoName(event.callId);
    const [, name] = /^saved (\w+)$/.exec(memo) ?? [];
    if (name && this.lastReply && event.value === true) {
      const { author, text } = this.lastReply;
      author.document = {
        name: `${name}.md`,
        author,
        text: stripFence(toText(text)),
      };
      this.byName.set(name, author.document);
    }
    if (memo !== 'approval') return;
    const edits = Object(event.value) as Record<string, unknown>;
    for (const [key, document] of this.byName) document.approvedText = toText(edits[key] ?? document.text);
  }
}
