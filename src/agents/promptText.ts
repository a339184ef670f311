// Fits text from users and agents into the Coder's and the Reviewer's prompts. Sizes are in bytes of UTF-8.

/** The start of a closing tag of those prompts, however it is spaced. */
const CLOSING_TAG =
  /<(?=\s*\/\s*(?:task|context|notes|documents|reports|checks|feedback|changed_files|summary|diff)(?![\w-]))/gi;
/** The room for the line that stands for what `shorten` cuts, or `listWithin` leaves out. */
const MARK_BYTES = 40;
const MAX_ITEM_BYTES = 1000;

export function sizeOf(text: string): number {
  return Buffer.byteLength(text);
}

/** Keeps text from closing a tag, and replaces NUL, which no argument can hold. A second pass changes nothing. */
export function escapeText(text: string): string {
  return text.replace(CLOSING_TAG, '<\\').replaceAll('\0', '\ufffd');
}

/** Escapes text, and cuts its middle out if it is larger than `limit`. */
export function shorten(text: string | undefined, limit: number): string {
  const escaped = escapeText(String(text ?? ''));
  if (sizeOf(escaped) <= limit) return escaped;
  const bytes = Buffer.from(escaped);
  const half = Math.floor((limit - MARK_BYTES) / 2);
  // A cut may fall in the middle of a character.
  const start = String(bytes.subarray(0, half)).replace(/\ufffd+$/, '');
  const end = String(bytes.subarray(bytes.length - half)).replace(/^\ufffd+/, '');
  // A cut can also complete a tag, by ending a longer name early.
  return escapeText(`${start}\n[… ${bytes.length - 2 * half} bytes cut …]\n${end}`);
}

/** A Markdown list of as many items as fit in `limit`, which says how many more there are. */
export function listWithin(items: readonly string[] = [], limit: number): string {
  const lines: string[] = [];
  let room = limit - MARK_BYTES;
  for (const item of items) {
    const line = `- ${shorten(item, MAX_ITEM_BYTES).replaceAll('\n', '\n  ')}`;
    room -= sizeOf(line) + 1;
    if (room < 0) return [...lines, `[… and ${items.length - lines.length} more]`].join('\n');
    lines.push(line);
  }
  return lines.join('\n');
}

/** Shortens texts to `limit` in all. Each has an equal share, and what a small one leaves goes to the larger ones. */
export function shortenAll(texts: readonly string[], limit: number): string[] {
  const sizes = texts.map((text) => sizeOf(escapeText(text))).sort((a, b) => a - b);
  let [room, share] = [limit, limit];
  for (const [at, size] of sizes.entries()) {
    share = Math.floor(room / (sizes.length - at));
    if (size > share) break;
    room -= size;
  }
  return texts.map((text) => shorten(text, share));
}
