/** People put their request before or after what they paste, so only this much of each end is read. */
const EDGE = 4000;

const PASTED_LINE = new RegExp(
  [
    /^\s*(?:>|\$ |\/\/|\/\*|@@|\+|\d+ \|)/, // a quotation, a prompt, a comment, a diff
    /^\s+at \S|^\s*File "|^npm (?:ERR|WARN|error|warn)/, // a stack trace
    /^\W?\d{4}-\d\d-\d\d|^\W?(?:INFO|WARN|DEBUG|TRACE)\b\W\W/, // a log
    /^(?=[a-f]*\d)[\da-f]{7,40} /, // a list of commits
    /[{}]\s*$|\);\s*$|^import .* from ['"]/, // code
  ]
    .map(({ source }) => source)
    .join('|'),
);

const QUOTED = new RegExp(
  [
    /`[^`\n]*`|"[^"\n]*"|“[^”\n]*”|(?<!\w)['‘][^'’\n]*['’](?!\w)/,
    /\bhttps?:\/\/\S+|(?<!\S)--?[a-z][\w-]*|\b[\w.]+\([^()\n]*\)/, // an address, a flag, a call
    /\b(?:DELETE|PATCH|PUT) \/\S*|\b(?:DELETE FROM|INSERT INTO|UPDATE \w+ SET|(?:CREATE|DROP|ALTER) (?:TABLE|INDEX))\b/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'g',
);

const isPasted = (line: string): boolean =>
  PASTED_LINE.test(line) && !/^(?:can|could|please|add|fix|change|make|what|why|how) /i.test(line);

function endsOf(text: string): string {
  if (text.length <= 2 * EDGE) return text;
  const tail = text.slice(-EDGE);
  // A line that has lost its start no longer looks pasted, so it goes too.
  return `${text.slice(0, EDGE)}\n${tail.includes('\n') ? tail.slice(tail.indexOf('\n')) : ''}`;
}

/** What the person wrote themselves: pasted lines are left out, and quoted text or code becomes `_`. */
export function proseOf(text: string): string {
  const unfenced = text
    .trim()
    .split(/```|~~~/)
    .filter((_, at) => at % 2 === 0)
    .join('_');
  return endsOf(unfenced)
    .normalize('NFKC')
    .replace(/[^\S\r\n]+/g, ' ')
    .split(/[\r\n]+/)
    .filter((line) => !isPasted(line))
    .map((line) => line.replace(/^\s*(?:[-*•]|\d+[.)])\s+(?:\[.\] )?/, '').replace(QUOTED, '_'))
    .join('\n')
    .replace(/\bwe['’](re|ll)\b/gi, (_, verb) => (verb === 're' ? 'we are' : 'we will')) // not "were" and "well"
    .replace(/['’]/g, '');
}
