import { NOT_MISTYPED, OFTEN_MISTYPED, SHORTHAND } from './vocabulary';

const KEYBOARD = 'qwertyuiop asdfghjkl zxcvbnm';

/** The ways to mistype a word once: two letters swapped, one doubled, one dropped or a neighbouring key hit. */
function slipsOf(word: string): string[] {
  return [...word].flatMap((letter, at) => {
    const [before, after] = [word.slice(0, at), word.slice(at + 1)];
    const key = KEYBOARD.indexOf(letter);
    const neighbours = [KEYBOARD.charAt(key - 1), KEYBOARD.charAt(key + 1)].filter((near) => near.trim());
    // Dropping or changing a letter of a short word mostly makes another word.
    const others = word.length > 4 ? ['', ...neighbours] : [];
    return [
      before + after.charAt(0) + letter + after.slice(1),
      ...[letter + letter, ...others].map((typed) => before + typed + after),
    ];
  });
}

const CORRECTIONS = new Map([
  ...OFTEN_MISTYPED.flatMap((word) => slipsOf(word).map((slip) => [slip, word] as const)),
  ...NOT_MISTYPED.map((word) => [word, word] as const),
  ...SHORTHAND,
]);

/** The words of a clause, one space apart, in lower case, with shorthand spelled out and typos mended. */
export function wordsOf(clause: string): string {
  const words = clause.toLowerCase().match(/[\p{L}\p{N}_]+(?:[-./]+[\p{L}\p{N}_]+)*/gu) ?? [];
  return words.map((word) => CORRECTIONS.get(word) ?? word).join(' ');
}
