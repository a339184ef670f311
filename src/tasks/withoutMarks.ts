const JSON_FIELD = /"(?:status|passe[sd]|done|completed?)"\s*:\s*(?:"[^"\n]*"|\w+)/gi;
const STATUS_LINE = /^[^\w\n]{0,9}status[*_]{0,2}:.*/gim;
const IN_HEADING = /[^ -z\n]|\b(?:done|completed?)\b|[-()[\]*_]/gi;

/** A task file, read as latin1, less the fields and the parts of headings that a tick may change. */
export function withoutMarks(text: string): string {
  return text
    .replaceAll('\0', '')
    .replace(JSON_FIELD, '')
    .replace(STATUS_LINE, '')
    .replace(/^#.*/gm, (heading) => heading.replace(/\[.\]/, '').replace(IN_HEADING, ''));
}
