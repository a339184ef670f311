import type { RunnerEvent, SessionEnd, Usage } from '../../events/RunnerEvent';
import { Tail } from '../../process/Tail';
import { status } from '../../scope/publish';
import { causeOf, type Failure, failure, isLimitNotice, type Program } from '../failures';
import { claudeFormat } from './ClaudeDecoder';
import { codexFormat } from './CodexDecoder';
import { cursorFormat } from './CursorDecoder';
import {
  type Decoder,
  type Format,
  MAX_REPLY,
  type Message,
  parseMessages,
  type Progress,
  type Refusal,
} from './Decoder';

const FORMATS: Format[] = [cursorFormat, claudeFormat, codexFormat];

const MAX_LINE_MIB = 64;
/** How much of a call is shown as events. Events cannot wait for a slow reader, so a flood would pile up. */
const MAX_SHOWN = {
  plain: { events: 10_000, characters: 1024 * 1024 },
  structured: { events: 50_000, characters: 16 * 1024 * 1024 },
};
const NEWLINE = 0x0a;

/** Decodes the stdout of one call. It is plain text, unless and until a line opens a known format. */
export class AgentOutput {
  private readonly text = new Tail(MAX_REPLY);
  private readonly shown = { events: 0, characters: 0 };
  private inFence = false;
  /** The line in progress, as bytes: a chunk may end in the middle of a character. */
  private partial: Buffer[] = [];
  private partialBytes = 0;

  /** @param decoder Where the format is known beforehand. */
  constructor(
    private readonly program: Program,
    private decoder?: Decoder,
  ) {}

  write(chunk: Buffer): RunnerEvent[] {
    if (this.overflowed) return [];
    const end = chunk.lastIndexOf(NEWLINE) + 1;
    this.partialBytes += end > 0 ? chunk.indexOf(NEWLINE) : chunk.length;
    this.partial.push(end > 0 ? chunk.subarray(0, end) : chunk);
    if (end === 0 || this.overflowed) return [];

    const events = this.flush();
    [this.partial, this.partialBytes] = [[chunk.subarray(end)], chunk.length - end];
    return events;
  }

  /** Decodes what is held back. Call it at the end, since the last line may have no newline. */
  flush(): RunnerEvent[] {
    if (this.overflowed) return [];
    const pieces = this.partial.splice(0);
    if (!this.decoder) for (const piece of pieces) this.text.add(piece);
    if (!this.decoder && this.muted) return [];
    const lines = Buffer.concat(pieces).toString();
    return lines.split(/\r?\n[\r\n]*/).flatMap((line) => (line.trim() ? this.decode(line) : []));
  }

  /** Decodes a message that is already parsed. */
  read(message: Message): RunnerEvent[] {
    return this.decoder?.decode(message).filter((event) => this.shows(event)) ?? [];
  }

  overhear(stderr: Buffer): void {
    this.decoder?.overhear?.(stderr.toString());
  }

  get progress(): Progress {
    return this.overflowed ? 'hopeless' : (this.decoder?.progress ?? 'working');
  }

  get usage(): Usage | undefined {
    return this.decoder?.usage;
  }

  get refusals(): Refusal[] {
    return [...(this.decoder?.refused.values() ?? [])];
  }

  get unfinished(): readonly string[] {
    return this.decoder?.unfinished ?? [];
  }

  get excusesExit(): boolean {
    return this.decoder?.excusesExit === true;
  }

  /** The reply or the failure that the output holds. A structured stream may hold neither. */
  get outcome(): SessionEnd | Failure | undefined {
    if (this.overflowed) {
      const said = `it printed a line of more than ${MAX_LINE_MIB} MiB. Have it write such data to a file.`;
      return failure('AGENT_LINE_TOO_LONG', this.program, said);
    }
    if (this.decoder) return this.decoder.outcome;
    const output = this.text.text.trimEnd();
    if (isLimitNotice(output)) return failure(causeOf(output), this.program, output);
    return { kind: 'session_end', output, ...(this.text.truncated && { truncated: true }) };
  }

  get isPlain(): boolean {
    return !this.decoder;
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
      const [first] = messages.length > 0 || afterText ? messages : startOfCutOff(line);
      this.decoder = first && FORMATS.find((format) => format.opensWith(first, afterText))?.decoder();
    }
    if (this.decoder) return messages.flatMap((message) => this.read(message));

    if (/^\s*(```|~~~)/.test(line)) this.inFence = !this.inFence;
    const event: RunnerEvent = { kind: 'text', text: line.slice(0, MAX_SHOWN.plain.characters) };
    return this.shows(event) ? [event] : [];
  }

  private shows(event: RunnerEvent): boolean {
    if (this.muted) return false;
    this.shown.events++;
    this.shown.characters += lengthOf(event);
    if (this.muted) status(`${this.program.name} prints a great deal, so the rest is not shown`);
    return true;
  }
}

function lengthOf(event: RunnerEvent): number {
  return ('text' in event ? event.text : 'output' in event ? event.output : JSON.stringify(event)).length;
}

/** The leading fields of a message that breaks off. They tell a stream with no result from a plain reply. */
function startOfCutOff(line: string): Message[] {
  const fields = /^\[?\{((?:"\w+":(?:"[^"\\]*"|[\w.]+),)+)/.exec(line.slice(0, 1000))?.[1];
  return fields ? parseMessages(`{${fields.slice(0, -1)}}`) : [];
}
