const MAX_DEPTH = 64;

/** A JSON object that stands in a text, and where. */
export interface Found {
  value: unknown;
  start: number;
  end: number;
}

/** The outermost JSON objects in a reply, in order, whatever prose or fences surround them. */
export function jsonObjects(text: string): Found[] {
  const found: Found[] = [];
  const opening = /\{\s*["}]/g;
  for (let match = opening.exec(text); match; match = opening.exec(text)) {
    const end = endOfObject(text, match.index);
    if (end === undefined) continue;
    try {
      found.push({ value: JSON.parse(text.slice(match.index, end)), start: match.index, end });
    } catch {
      // Braces that match but hold no JSON, such as code. An object inside them is no answer either.
    }
    opening.lastIndex = end;
  }
  return found;
}

// The limit on depth, and the end of the search at a broken string, keep the whole scan linear.
function endOfObject(text: string, start: number): number | undefined {
  let depth = 0;
  let inString = false;
  for (let at = start; at < text.length && depth <= MAX_DEPTH; at++) {
    const char = text[at];
    if (char === '"') inString = !inString;
    else if (inString && char === '\\') at++;
    else if (inString ? char === '\n' : char === '\\') return undefined;
    else if (!inString && char === '{') depth++;
    else if (!inString && char === '}' && --depth === 0) return at + 1;
  }
  return undefined;
}
