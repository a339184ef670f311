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
  const opening = /\{\s*(?:["'}]|\w+:)/g;
  let afterUnclosed = false;
  for (let match = opening.exec(text); match; match = opening.exec(text)) {
    const end = endOfObject(text, match.index);
    afterUnclosed ||= end === undefined;
    if (end === undefined) continue;
    opening.lastIndex = end;
    if (afterUnclosed && !standsAlone(text, match.index, end)) continue;
    try {
      found.push({ value: JSON.parse(text.slice(match.index, end)), start: match.index, end });
    } catch {
      // Braces that match but hold no JSON, such as code. An object inside them is no answer either.
    }
  }
  return found;
}

/** Whether only the end of a fence or a sentence follows. */
export function endsAt(text: string, end: number): boolean {
  return /^[\s`.]*$/.test(text.slice(end));
}

// A piece of a broken reply is no answer: `{"passed": false, "lint": {"passed": true}` is not a pass.
function standsAlone(text: string, start: number, end: number): boolean {
  const isMember = /(["']:|[[,])$/.test(text.slice(Math.max(0, start - 200), start).trimEnd());
  return text[start - 1] === '\n' || (!isMember && endsAt(text, end));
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
