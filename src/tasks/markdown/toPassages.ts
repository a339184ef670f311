import type { Entry } from './outline';

/** A text that can be read by itself, and its first line, from 1. */
export interface Passage {
  text: string;
  line: number;
}

const FIELD =
  /^[*_]{0,2}(?:dependenc(?:y|ies)|depends on|blocked by|prerequisites?|requires|blocks)[*_:]{0,5}$/i;
const COLUMN = /^\W{0,4}(?:(?<blocks>blocks)|dependenc|depends|deps|blocked by|prerequisite|requires|after)/i;

/** Joins wrapped lines, and spells out what a table's columns or a field above a list say of their items. */
export function toPassages(entries: readonly Entry[]): Passage[] {
  const passages: Passage[] = [];
  let field: Entry | undefined;
  let columns: (string | undefined)[] | undefined;

  entries.forEach((entry, at) => {
    const { kind, text, indent, start } = entry;
    const line = start + 1;
    const cells = text.startsWith('|') ? text.split('|', 30) : undefined;
    const isItem = kind === 'bullet' || kind === 'box';
    if (field && !(isItem && indent >= field.indent + (field.kind === 'text' ? 0 : 1))) field = undefined;

    if (cells && columns?.some(Boolean)) {
      columns.forEach(
        (verb, column) => verb && passages.push({ text: `${cells[1]} ${verb} ${cells[column] ?? ''}`, line }),
      );
    } else if (cells) {
      columns = cells
        .map((cell) => COLUMN.exec(cell))
        .map((match) => (match?.groups!.blocks ? 'blocks' : match ? 'depends on' : undefined));
      for (const cell of cells) passages.push({ text: cell, line });
    } else if (
      field &&
      /^\W{0,4}(?:task )?[a-z-]{0,12}\d/i.test(text) &&
      !/→|->|\b(?:depends?|blocks?|before|after|requires?)\b/i.test(text)
    ) {
      passages.push({ text: `${field.text}: ${text}`.replace(/:[*_]*:/, ':'), line });
    } else if (wraps(entries[at - 1], entry)) {
      passages.at(-1)!.text += ` ${text}`;
    } else {
      passages.push({ text: kind === 'code' ? text.replace(/^(?:[-*+]|\d+\.) /, '') : text, line });
    }
    if (!cells) columns = undefined;
    if (FIELD.test(text)) field = entry;
  });
  return passages;
}

/** Lists often put one statement on each line, so a line wraps only where the one above breaks off. */
function wraps(above: Entry | undefined, { kind, start, text }: Entry): boolean {
  if (above?.end !== start || above.text.startsWith('|') || (kind !== 'text' && kind !== 'code'))
    return false;
  const breaksOff = /(?:[,→↓]|->|\b(?:on|by|and|before|after|requires|blocks))$/i.test(above.text.slice(-12));
  return breaksOff || (kind === 'text' && /^(?:[a-z]{2}|→|->)/.test(text));
}
