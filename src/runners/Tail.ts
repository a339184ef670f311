/** The end of a text that may grow without bound. */
export class Tail {
  truncated = false;
  private kept = '';

  /** @param limit How many characters to keep. */
  constructor(private readonly limit: number) {}

  add(text: string): this {
    this.kept += text;
    this.truncated ||= this.kept.length > this.limit;
    // Cutting copies, so it waits until it is worth it.
    if (this.kept.length > 2 * this.limit) this.kept = this.text;
    return this;
  }

  get text(): string {
    // The cut may fall in the middle of a character.
    return this.kept.slice(-this.limit).replace(/^[\udc00-\udfff]/, '');
  }
}
