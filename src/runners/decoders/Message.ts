/** One JSON object of an agent program's output, whose shape is not to be trusted. */
export type Message = Readonly<Record<string, unknown>>;

/** The text in a message's content, which is a string or a list of blocks. */
export function contentText(content: unknown): string {
  if (typeof content === 'string') return content;
  return asMessages(content)
    .flatMap(({ text }) => asText(text) || [])
    .join('\n');
}

/** The messages in a line of JSON: one, or a list. Any other text holds none. */
export function parseMessages(line: string): Message[] {
  const json = line.trimStart();
  try {
    return /^\[?\{/.test(json) ? asMessages([JSON.parse(json)].flat()) : [];
  } catch {
    return [];
  }
}

export function asMessage(value: unknown): Message {
  return typeof value === 'object' && value !== null ? (value as Message) : {};
}

export function asMessages(value: unknown): Message[] {
  return Array.isArray(value) ? value.map(asMessage) : [];
}

export function asText(value: unknown): string {
  return typeof value === 'string' ? value : '';
}

export function asNumber(value: unknown): number {
  return typeof value === 'number' ? value : 0;
}
