import type { RunnerEvent, SessionEnd } from '../../events/RunnerEvent';
import { Tail } from '../../process/Tail';
import { status } from '../../scope/publish';
import { type Failure, findCause, isLimitNotice, type Program, toFailure } from '../failures';
import { ClaudeDecoder } from './ClaudeDecoder';
import { CodexDecoder } from './CodexDecoder';
import { CursorDecoder } from './CursorDecoder';
import { type Decoder, MAX_REPLY, type Progress } from './Decoder';
import { type Message, parseMessages } from './Message';

/** A message after plain text could be a quotation, so each `opensWith` is stricter there. */
const DECODERS = [CursorDecoder, ClaudeDecoder, CodexDecoder];

const MAX_LINE_MIB = 64;
/** How much of a call is shown as events. Events cannot wait for a slow reader, so a flood would pile up. */
const MAX_SHOWN = {
  plain: { events: 10_000, characters: 1024 * 1024 },
  structured: { events: 50_000, characters: 16 * 1024 * 1024 },
};
/** Deltas are counted apart, so that they never crowd out the whole events. */
const MAX_DELTAS = 500_000;
const NEWLINE = 0x0a;

/** Decodes the output of one call. Stdout is plain text, until a line opens a known format. */
export class AgentOutput {
  readonly stderr = new Tail(4000);
  private readonly text = new Tail(MAX_REPLY);
  private readonly shown = { events: 0, characters: 0 };
  private deltasLeft: number;
  /** Absent while the output is plain text. */
  decoder?: Decoder;
  private inFence = false;
  /** The line in progress, as bytes: a chunk may end in the middle of a character. */
  private partial: Buffer[] = [];
  private partialBytes = 0;

  /** Give a `decoder` if the format is known beforehand. */
  constructor(
    readonly program: Program,
    { decoder, deltas }: { decoder?: Decoder; deltas?: boolean } = {},
  ) {
    this.decoder = decoder;
    this.deltasLeft = deltas ? MAX_DELTAS : 0;
  }

  write(chunk: Buffer): RunnerEvent[] {
    if (this.overflowed) return [];
    const end = chunk.lastIndexOf(NEWLINE) + 1;
    this.partialBytes += end > 0 ? chunk.indexOf(NEWLINE) : chunk.length;
    this.partial.push(end > 0 ? chunk.subarray(0, end) : chunk);
    if (end === 0 || this.overflowed) return [];

    const events = this.flush();
    this.partial = [chunk.subarray(end)];
    this.partialBytes = chunk.length - end;
    return events;
  }

  /** Decodes the buffered bytes. Call it at the end, since the last line may have no newline. */
  flush(): RunnerEvent[] {
    if (this.overflowed) return [];
    const pieces = this.partial.splice(0);
    if (!this.decoder) for (const piece of pieces) this.text.add(piece);
    if (!this.decoder && this.muted) return [];
    const lines = Buffer.concat(pieces).toString();
    return lines.split(/\r?\n[\r\n]*/).flatMap((line) => (line.trim() ? this.decode(line) : []));
  }

  readMessage(message: Message): RunnerEvent[] {
    return this.decoder?.decode(message).filter((event) => this.admit(event)) ?? [];
  }

  writeStderr(chunk: Buffer): void {
    this.stderr.add(chunk);
    this.decoder?.readStderr?.(chunk.toString());
  }

  get progress(): Progress {
    return this.overflowed ? 'failed' : (this.decoder?.progress ?? 'working');
  }

  /** The reply or the failure that the output holds. A structured stream may hold neither. */
  get outcome(): SessionEnd | Failure | undefined {
    if (this.overflowed) {
      const errorText = `it printed a line of more than ${MAX_LINE_MIB} MiB. Have it write such data to a file.`;
      return toFailure('AGENT_LINE_TOO_LONG', this.program, errorText);
    }
    if (this.decoder) return this.decoder.outcome;
    const output = this.text.text.trimEnd();
    if (isLimitNotice(output)) return toFailure(findCause(output), this.program, output);
    return { kind: 'session_end', output, ...(this.text.truncated && { truncated: true }) };
  }

  private get overflowed(): boolean {
    return this.partialBytes > MAX_LINE_MIB * 1024 * 1024;
  }

  private get muted(): boolean {
    const { events, characters } = this.decoder ? MAX_SHOWN.structured : MAX_SHOWN.plain;
    return this.shown.events >= events || this.shown.characters >= characters;
  }

  private decode(line: string): RunnerEvent[] {
    if (!this.decoder && this.muted) return [];
    // With Claude Code's `json` and `--verbose`, one line holds all the messages.
    const messages = parseMessages(line);
    if (!this.decoder && !this.inFence) {
      const afterText = this.shown.events > 0;
      const [first] = messages.length > 0 || afterText ? messages : parseTruncated(line);
      const Match = first && DECODERS.find((format) => format.opensWith(first, afterText));
      if (Match) this.decoder = new Match();
    }
    if (this.decoder) return messages.flatMap((message) => this.readMessage(message));

    if (/^\s*(```|~~~)/.test(line)) this.inFence = !this.inFence;
    const event: RunnerEvent = { kind: 'text', text: line.slice(0, MAX_SHOWN.plain.characters) };
    return this.admit(event) ? [event] : [];
  }

  /** Counts an event against `MAX_SHOWN`, and returns whether to show it. */
  private admit(event: RunnerEvent): boolean {
    if (this.muted) return false;
    if (event.kind === 'text_delta') return this.deltasLeft-- > 0;
    this.shown.events++;
    this.shown.characters += eventLength(event);
    if (this.muted) status(`${this.program.name} prints a great deal, so the rest is not shown`);
    return true;
  }
}

function eventLength(event: RunnerEvent): number {
  return ('text' in event ? event.text : 'output' in event ? event.output : JSON.stringify(event)).length;
}

/** Parses the leading fields of a truncated message, which distinguish a broken stream from a plain reply. */
function parseTruncated(line: string): Message[] {
  const fields = /^\[?\{((?:"\w+":(?:"[^"\\]*"|[\w.]+),)+)/.exec(line.slice(0, 1000))?.[1];
  return fields ? parseMessages(`{${fields.slice(0, -1)}}`) : [];
}
