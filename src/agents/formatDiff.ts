import { type FilePatch, splitPatch } from '../git/splitPatch';
import { escapeText, listWithin, shorten, shortenAll, sizeOf } from './promptText';

/** A smaller piece of a file's patch would show little but its header. */
const MIN_SHARE = 1000;

interface ChangedFile {
  text: string;
  size: number;
  removesLines: boolean;
  /** Its name, and how much changed. */
  label: string;
}

/** A git patch for a model to read, in about `limit` bytes. `cut` lists the files that it does not show whole. */
export function formatDiff(patch: string, limit: number): { diff: string; cut?: string } {
  const files = splitPatch(patch).map(describeFile);
  if (files.length === 0) return { diff: shorten(patch, limit) };
  const whole = files.map(({ text }) => text).join('\n');
  if (sizeOf(whole) <= limit) return { diff: whole };

  // A new file can be read on disk, but removed lines can be seen only here.
  files.sort((a, b) => Number(b.removesLines) - Number(a.removesLines) || a.size - b.size);
  const listFiles = (some: ChangedFile[]): string =>
    listWithin(
      some.map(({ label }) => label),
      limit / 2,
    );
  const room = limit - sizeOf(listFiles(files));
  let needed = 0;
  const shown = files.filter(({ size }) => (needed += Math.min(size, MIN_SHARE) + 1) <= room);
  const texts = shortenAll(
    shown.map(({ text }) => text),
    room - shown.length,
  );
  return { diff: texts.join('\n'), cut: listFiles(files.filter(({ text }, at) => text !== texts[at])) };
}

function describeFile({ text: patch, name, deleted }: FilePatch): ChangedFile {
  const readable = patch.replace(/\nGIT binary patch\r?\n[^]*/, '\n[binary content, not shown]');
  const text = escapeText(readable.replace(/\n$/, ''));
  const hunks = text.slice(text.search(/\n@@ |$/));
  const [added = 0, removed = 0] = ['\n+', '\n-'].map((mark) => hunks.split(mark).length - 1);
  const amount = readable === patch ? `+${added} -${removed}` : 'binary';
  const label = `${name} (${deleted ? 'deleted' : amount})`;
  return { text, size: sizeOf(text), removesLines: removed > 0, label };
}
