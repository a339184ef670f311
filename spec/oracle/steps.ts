// What a scenario is made of, as lines of shell. Each acts on the path `$f`; `$new` is a path that is free.

/** Digits only, so that the filter below cannot disguise it. */
export const SECRET = '8675309-5551212';
export const LARGE_SIZE = 9_500_000;

/** Ignored files of the user's, each of which holds the secret. */
export const WRITE_SECRETS = `mkdir -p src private/keys build
for f in .env src/local.env private/keys/id build/token; do echo ${SECRET} > $f; done`;
export const WRITE_LARGE_FILE = `yes large | head -c ${LARGE_SIZE} > large.dat`;
export const IGNORE = `printf '*.env\\nprivate/\\nbuild/\\n' > .gitignore`;
/** `build/` stays ignored, so that what other tasks put there does not depend on the order of the tasks. */
export const UNIGNORE = 'echo build/ > .gitignore';

/** Ways to have git convert files. `late` comes after the first commit, which can therefore hold CRLF. */
export const CONVERSIONS: Record<string, { early?: string; late?: string }> = {
  none: {},
  autocrlf: { early: 'git config core.autocrlf true' },
  autocrlfInput: { early: 'git config core.autocrlf input' },
  autocrlfLate: { late: 'git config core.autocrlf true' },
  textAuto: { early: `echo '* text=auto' > .gitattributes` },
  eol: { early: `printf '*.txt text eol=crlf\\n*.md text eol=lf\\n' > .gitattributes` },
  filter: {
    early: `echo '*.txt filter=rot13' > .gitattributes
git config filter.rot13.clean 'tr a-z n-za-m'; git config filter.rot13.smudge 'tr a-z n-za-m'`,
  },
};

/** Converts the files on disk, as a clone does. The agent's script is left out, since it cannot run with CRLF. */
export const CHECK_OUT = `git ls-files -z ':!.ko' | xargs -0 rm --; git checkout -q .`;

const lines = (end) => `for n in $(seq 40); do printf 'line %s of %s${end}' $n "$id"; done > "$f"`;

/** Kinds of file with 40 lines, in which two edits can lie far apart. */
export const TEXT_FILES = {
  text: lines('\\n'),
  crlf: lines('\\r\\n'),
  executable: `${lines('\\n')}; chmod +x "$f"`,
};

/** Every kind of thing that a path can start as. */
export const FILES = {
  ...TEXT_FILES,
  binary: `printf '\\0\\377\\r\\n%s\\n\\1' "$id" > "$f"`,
  empty: ': > "$f"',
  link: 'ln -s tasks.md "$f"',
  folder: 'mkdir -p "$f/sub"; echo "a $id" > "$f/a.txt"; echo "b $id" > "$f/sub/b"',
};

const editLine = (line) => `sed -i "${line}s/^/edited /" "$f"`;
const ADD = 'git --literal-pathspecs add -- "$f"';

type UserWork = Record<string, { isNew?: boolean; staged?: string; unstaged?: string }>;

/** The user's edits near the top of a text file. */
export const USER_EDITS: UserWork = {
  stagedEdit: { staged: `${editLine(2)}; ${ADD}` },
  unstagedEdit: { unstaged: editLine(8) },
  partlyStagedEdit: { staged: `${editLine(2)}; ${ADD}`, unstaged: editLine(8) },
};

/** What the user can have done to any kind of file. One that `isNew` is in no commit. */
export const USER_CHANGES: UserWork = {
  stagedRename: { staged: 'git mv -- "$f" "$f.renamed"' },
  stagedDeletion: { staged: 'git --literal-pathspecs rm -qrf -- "$f"' },
  unstagedDeletion: { unstaged: 'rm -r "$f"' },
  stagedNew: { isNew: true, staged: ADD },
  untracked: { isNew: true },
};

// An earlier task or the user may have removed or replaced the file.
const ifFile = (shell) => `if [ -f "$f" ] && [ ! -L "$f" ]; then ${shell}; fi`;
const moveTo = (path) =>
  `if [ -e "$f" ] || [ -L "$f" ]; then mkdir -p "$(dirname "${path}")"; mv "$f" "${path}"; fi`;
const replaceBy = (shell) => `rm -rf "$f"; mkdir -p "$(dirname "$f")"; ${shell}`;

/** A task's edits that a three-way merge can part from `USER_EDITS`. */
export const SEPARABLE_EDITS = {
  editLine: ifFile(editLine('$((20 + 5 * task))')),
  append: ifFile('echo "added by $task" >> "$f"'),
  chmod: ifFile('if [ -x "$f" ]; then chmod -x "$f"; else chmod +x "$f"; fi'),
};

/** Every edit that a task can make. */
export const EDITS = {
  ...SEPARABLE_EDITS,
  create: 'mkdir -p "$(dirname "$new")"; printf "new $id\\r\\nby $task\\r\\n" > "$new"',
  delete: 'rm -rf "$f"',
  rename: moveTo('$new'),
  toFile: replaceBy('echo "$id rewritten by $task" > "$f"'),
  toBinary: replaceBy(`printf '\\0\\376\\n%s' "$id $task" > "$f"`),
  toLink: replaceBy('ln -s "../target $task" "$f"'),
  toFolder: replaceBy('mkdir "$f"; echo "$id $task" > "$f/inner.txt"'),
  writeIgnored: 'mkdir -p build; echo "output of $task" > "build/out-$id-$task"',
  moveToIgnored: moveTo('build/moved-$id-$task'),
};
