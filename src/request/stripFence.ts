// The timeline uses this in the browser, so it imports nothing from Node.

/** The document in an author's reply, without a code fence around all of it. */
export function stripFence(reply: string): string {
  const text = reply.replace(/\r\n/g, '\n').trim();
  return /^(`{3,})(?:md|markdown)?\n([^]*)\n\1$/i.exec(text)?.[2]?.trim() ?? text;
}
