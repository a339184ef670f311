/** The end of a UTF-8 text that may grow without bound. One buffer is reused, so a flood makes no garbage. */
export class Tail {
  private bytes = Buffer.alloc(0);
  private length = 0;
  private total = 0;

  /** @param limit How many bytes to keep. */
  constructor(private readonly limit: number) {}

  add(chunk: Buffer): this {
    const fresh = chunk.subarray(-this.limit);
    if (this.length + fresh.length > this.bytes.length) {
      const { kept } = this;
      const size = Math.min(2 * (kept.length + fresh.length), 2 * this.limit);
      if (size > this.bytes.length) this.bytes = Buffer.allocUnsafe(size);
      this.length = kept.copy(this.bytes);
    }
    this.length += fresh.copy(this.bytes, this.length);
    this.total += chunk.length;
    return this;
  }

  get truncated(): boolean {
    return this.total > this.limit;
  }

  get text(): string {
    // The cut may fall in the middle of a character.
    return this.truncated ? this.kept.toString().replace(/^\ufffd+/, '') : this.kept.toString();
  }

  private get kept(): Buffer {
    return this.bytes.subarray(Math.max(0, this.length - this.limit), this.length);
  }
}
