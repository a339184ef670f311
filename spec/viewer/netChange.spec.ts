import { chmodSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { netChange } from '../../src/viewer/browser/diff/netChange';
import { git, repository, write } from '../support/folders';

/** Each step gives the patch of an edit, as a recording holds it. */
function project(files) {
  const dir = repository(files);
  const step = (edit) => {
    const from = git(dir, 'write-tree').trim();
    if (typeof edit === 'function') edit((name) => join(dir, name));
    else write(dir, edit);
    git(dir, 'add', '-A');
    return git(dir, 'diff', '--cached', '--binary', '--full-index', '--no-renames', from);
  };
  return step;
}
const numbered = (count, end = '\n') =>
  Array.from({ length: count }, (_, at) => `line ${at + 1}${end}`).join('');
const changed = ({ lines }) =>
  lines
    .filter(({ kind }) => kind === 'added' || kind === 'removed')
    .map(({ kind, number, text }) => `${kind} ${number}: ${text}`);

it('reads what git writes, odd names, binary files and lines like headers included', () => {
  const step = project({ 'a b/c.sql': 'one\n-- two\nthree\n' });
  const [text, binary] = netChange([
    step({ 'a b/c.sql': 'one\n++ 2\nthree\n', 'größe.bin': Buffer.from([0, 1, 2]) }),
  ]);

  expect(text.path).toBe('a b/c.sql');
  expect(text.lines).toEqual([
    { kind: 'same', text: 'one', number: 1 },
    { kind: 'removed', text: '-- two', number: 2 },
    { kind: 'added', text: '++ 2', number: 2 },
    { kind: 'same', text: 'three', number: 3 },
  ]);
  expect(binary).toEqual({ path: 'größe.bin', status: 'new', notes: ['Binary file'], lines: [] });
});

it('joins any edits of a file into a diff that leads from its first text to its last', () => {
  const edit = fc.record({
    at: fc.nat(40),
    remove: fc.nat(3),
    insert: fc.array(fc.constantFrom('a', 'b', '', 'line 7', 'line 20'), { maxLength: 3 }),
  });
  const toText = (lines) => lines.map((line) => `${line}\n`).join('');
  const first = numbered(40).split('\n').slice(0, -1);
  const step = project({});
  fc.assert(
    fc.property(fc.array(fc.array(edit, { maxLength: 4 }), { minLength: 2, maxLength: 4 }), (attempts) => {
      const last = [...first];
      step({ file: toText(first) });
      const patches = attempts.map((edits) => {
        for (const { at, remove, insert } of edits) last.splice(at, remove, ...insert);
        return step({ file: toText(last) });
      });
      const files = netChange(patches);
      const lines = files[0]?.lines.filter(({ kind }) => kind !== 'gap') ?? [];
      const without = (text, kind) =>
        text.filter((_, at) => !lines.some((line) => line.kind === kind && line.number === at + 1));

      expect(files.length).toBeLessThan(2);
      for (const { kind, number, text } of lines)
        expect(text).toBe((kind === 'removed' ? first : last)[number! - 1]);
      expect(without(first, 'removed')).toEqual(without(last, 'added'));
    }),
    { numRuns: 15 },
  );
});

it('leaves out what a later patch takes back', () => {
  const step = project({ kept: numbered(3), gone: 'back soon\n' });
  const patches = [
    step({ kept: 'other\n', scratch: 'notes\n' }),
    step((path) => ['scratch', 'gone'].forEach((name) => rmSync(path(name)))),
    step({ kept: numbered(3), gone: 'back soon\n' }),
  ];
  expect(netChange(patches)).toEqual([]);
});

it('keeps two changes of a file apart if something else edited it in between', () => {
  const step = project({ file: numbered(30) });
  const [first, , last] = ['x', 'y', 'z'].map((text) => step({ file: `${text}\n${numbered(30)}` }));

  expect(netChange([first, last]).map((file) => [file.notes, changed(file)])).toEqual([
    [[], ['added 1: x']],
    [['Changed again, after an edit from elsewhere'], ['removed 1: y', 'added 1: z']],
  ]);
});

it('finds renames, also with an edit or over two patches, and none between unlike or empty files', () => {
  const step = project({
    'größe.bin': Buffer.from([0, 1]),
    edited: numbered(10),
    unlike: 'one\n',
    empty: '',
  });
  const patches = [
    step({ moved: numbered(10).replace('line 5', 'five'), other: 'two\n', blank: '' }),
    step((path) => {
      renameSync(path('größe.bin'), path('size.bin'));
      for (const name of ['edited', 'unlike', 'empty']) rmSync(path(name));
    }),
  ];
  const files = Object.fromEntries(
    netChange(patches).map((file) => [file.path, [file.status, ...file.notes, ...changed(file)]]),
  );

  expect(files).toEqual({
    moved: ['renamed', 'Renamed from edited', 'removed 5: line 5', 'added 5: five'],
    'size.bin': ['renamed', 'Renamed from größe.bin'],
    other: ['new', 'added 1: two'],
    unlike: ['deleted', 'removed 1: one'],
    blank: ['new'],
    empty: ['deleted'],
  });
});

it('tells a change of line ends or of mode from a change of text', () => {
  const step = project({ all: numbered(50), last: 'end', script: 'true\n' });
  const [all, last, script] = netChange([
    step({ all: numbered(50, '\r\n').replace('line 9', 'nine'), last: 'end\n' }),
    step((path) => chmodSync(path('script'), 0o755)),
  ]);

  expect([all.notes, changed(all)]).toEqual([
    ['Line ends: LF → CRLF in 49 lines'],
    ['removed 9: line 9', 'added 9: nine'],
  ]);
  expect(last.lines).toEqual([{ kind: 'same', text: 'end', number: 1, ending: 'no line end → LF' }]);
  expect(script.notes).toEqual(['Mode 100755']);
});
