// Generates a random repository and random tasks, as shell scripts. A failure prints them, to be run by hand.
import fc from 'fast-check';
import * as steps from './steps';

const FOLDERS = ['', '', 'src/', 'src/deep/er/', 'my docs/', '-dïr/'];
const NAMES = [
  'plain',
  'a b',
  `it's`,
  '"q"',
  'é日本',
  '-rf',
  ':(top)',
  '*',
  '[ab]?',
  'a\\b',
  '#!',
  'a\tb',
  'a\nb',
];
const ENDINGS = ['.txt', '.txt', '.md', ''];

const keyOf = (table) => fc.constantFrom(...Object.keys(table));
const oneIn = (count) => fc.nat(count - 1).map((n) => n === 0);
const quote = (text) => `'${text.replaceAll(`'`, `'\\''`)}'`;
const script = (...lines) => lines.flat().filter(Boolean).join('\n');

/** A path is completed by a number that makes it unique. */
const place = fc.tuple(...[FOLDERS, NAMES, ENDINGS].map((parts) => fc.constantFrom(...parts)));
const pathOf = ([folder, name, ending], number) => quote(`./${folder}${name}${number}${ending}`);

/** A file, what the user has done to it, and what each of three tasks does to it. */
function file(kinds, userWork, edits) {
  const edit = edits
    ? fc.option(fc.record({ name: keyOf(edits), to: place }), { freq: 3 })
    : fc.constant(null);
  return fc.record({
    place,
    make: fc.constantFrom<string>(...Object.values<string>(kinds)),
    user: fc.constantFrom<(typeof steps.USER_EDITS)[string]>(...Object.values<object>(userWork)),
    edits: fc.tuple(edit, edit, edit),
  });
}

/** With `commit`, a task keeps to edits that can be parted from the user's, so that one commit is right. */
const anyFile = (commit) =>
  fc.oneof(
    { weight: 3, arbitrary: file(steps.FILES, { none: {} }, steps.EDITS) },
    {
      weight: 1,
      arbitrary: file(steps.TEXT_FILES, steps.USER_EDITS, commit ? steps.SEPARABLE_EDITS : steps.EDITS),
    },
    { weight: 1, arbitrary: file(steps.FILES, steps.USER_CHANGES, commit ? null : steps.EDITS) },
  );

/** Scenarios for a run with or without `--commit` and `--parallel`. */
export function scenarios({ commit, parallel }) {
  const inWorktree = parallel ? oneIn(5).map((alone) => !alone) : fc.constant(false);
  return fc
    .record({
      files: fc.array(anyFile(commit), { minLength: 6, maxLength: 16 }),
      worktrees: fc.array(inWorktree, { minLength: 1, maxLength: 3 }),
      conversion: fc.constantFrom(...Object.values(steps.CONVERSIONS)),
      checkOut: fc.boolean(),
      large: oneIn(6),
      unignoringTask: fc.nat(4),
      calls: fc.nat(),
    })
    .map(toScripts);
}

function toScripts({ files, worktrees, conversion, checkOut, large, unignoringTask, calls }) {
  const forEachFile = (step) =>
    files.map((file, id) => step(file) && `id=${id} f=${pathOf(file.place, id)}; ${step(file)}`);
  const make = (file) => `mkdir -p "$(dirname "$f")"; ${file.make}`;

  // Only one task in a worktree edits each file, so the order of the merges does not matter.
  const owner = (file) => worktrees.findIndex((inWorktree, task) => inWorktree && file.edits[task]);
  const editsOf = (task, without?) =>
    script(
      `task=${task}`,
      files.map((file, id) => {
        const edit = file.edits[task];
        if (!edit || edit.name === without || (worktrees[task] && owner(file) !== task)) return '';
        return `id=${id} f=${pathOf(file.place, id)} new=${pathOf(edit.to, `${id}-${task}`)}; ${steps.EDITS[edit.name]}`;
      }),
      task === unignoringTask && steps.UNIGNORE,
    );

  return {
    committed: script(
      steps.IGNORE,
      conversion.early,
      forEachFile((file) => !file.user.isNew && make(file)),
      'git add -A; git commit -qm Files',
      conversion.late,
      checkOut && steps.CHECK_OUT,
    ),
    staged: script(
      forEachFile((file) => file.user.isNew && make(file)),
      forEachFile((file) => file.user.staged),
    ),
    unstaged: script(
      forEachFile((file) => file.user.unstaged),
      steps.WRITE_SECRETS,
      large && steps.WRITE_LARGE_FILE,
    ),
    tasks: worktrees.map((inWorktree, task) => ({
      id: `T00${task + 1}`,
      inWorktree,
      edits: editsOf(task),
      // An ignored file that a task creates in a worktree is not merged.
      lastingEdits: editsOf(task, inWorktree && 'writeIgnored'),
    })),
    // Each task takes two calls, so this is always too few.
    tooFewCalls: 1 + (calls % (2 * worktrees.length - 1)),
  };
}
