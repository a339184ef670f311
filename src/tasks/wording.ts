const LABEL = String.raw`(?:task|phase|step|stage|part|checkpoint|gate)(?: [\w.]{1,8})? ?[:.)–—-]`;
const OPENING = new RegExp(String.raw`^(?:[^\p{L}[(]|\[[^\]]{0,30}\]|\([^)]{0,30}\)|${LABEL}){0,40}`, 'u');

/** One pattern that matches where any of these does. */
export function anyOf(...patterns: string[]): RegExp {
  return new RegExp(patterns.join('|'));
}

/** In lower case and without emphasis, so that a pattern need allow for neither. */
export function toPlain(text: string): string {
  return text
    .toLowerCase()
    .replace(/[*`]|\b_{1,2}|_{1,2}\b/g, '')
    .replace(/[^\S\n]{2,}|[^\S\n ]/g, ' ')
    .replaceAll('’', "'");
}

/** A plain text from its first real word, without tags, emoji, numbers or a label such as "phase 2:". */
export function dropOpening(plain: string): string {
  return plain.replace(OPENING, '');
}
