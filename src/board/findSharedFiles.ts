import { posix, relative, resolve } from 'node:path';
import { filterByAttributes } from '../git/conversions';
import type { Git } from '../git/git';
import { toLatin1 } from '../git/gitPaths';
import { requireScope } from '../scope/findScope';
import { Project } from '../workspace/Project';
import type { BoardTask } from './TaskBoard';

const EXTENSIONS =
  '[cm]?[jt]sx?|json|md|mdx|txt|ya?ml|toml|ini|xml|html|s?css|vue|svelte|py|rb|go|rs|java|kts?|swift|cs|[ch](pp)?|php|sh|sql|lock|mod|gradle|properties|prisma|graphql|proto|tf|dart|exs?|R|csv';
/** With no folder, only a known extension tells a file from a host or the member of an object. */
const FILE_NAME = new RegExp(
  `^(.+\\.(${EXTENSIONS})|\\.(?!(${EXTENSIONS})$)[a-z][\\w.-]+|[A-Z]\\w*file|CHANGELOG|README|LICENSE)$`,
);
const FILE_IN_FOLDER = /\/[^/]*\.[A-Za-z]\w*$/;
/** Libraries and calls that look like the names of files. */
const OTHER_NAME = /^([A-Z][a-z]+\.js|(res|response)\.json)$/;

/** For each task that gets a worktree, the last earlier one for each file that both name. */
export type SharedFiles = ReadonlyMap<BoardTask, readonly BoardTask[]>;

/** `unwritten` are the files that tasks name only to read them. */
export async function findSharedFiles(
  tasks: readonly BoardTask[],
  unwritten: readonly string[],
): Promise<SharedFiles> {
  const { cwd } = requireScope();
  const read = unwritten.map((path) => relative(cwd, resolve(cwd, path)));
  const named = tasks
    .filter(({ plan, isolated }) => plan === 'run' && isolated)
    .map((task) => ({
      task,
      files: listFiles(task).filter((file) => !read.some((one) => isSame(one, file))),
    }));
  const unions = await filterUnions(named.flatMap(({ task, files }) => (task.hasBegun ? [] : files)));

  const lastByName = new Map<string, Map<string, BoardTask>>();
  const shared = new Map<BoardTask, BoardTask[]>();
  for (const { task, files } of named) {
    const earlier = new Set<BoardTask>();
    for (const file of files.filter((file) => !unions.has(toLatin1(file)))) {
      const last = lastByName.get(posix.basename(file)) ?? new Map<string, BoardTask>();
      for (const [path, other] of last) if (other !== task && isSame(path, file)) earlier.add(other);
      lastByName.set(posix.basename(file), last.set(file, task));
    }
    // It may hold a merge that must end before any other starts.
    if (!task.hasBegun) shared.set(task, [...earlier]);
  }
  return shared;
}

/** The relative paths in a task's words. */
export function listFiles({ description, details }: Pick<BoardTask, 'description' | 'details'>): string[] {
  const text = `${description}\n${details}`.replace(/\]\((?=[^)\s]*\))/g, ' ');
  return (text.match(/[\p{sc=Latin}\w@$~+./()[\]-]+/gu) ?? [])
    .filter((word) => word.length < 300)
    .map((word) => word.replace(/^[([]*(\.\/|@)?|[.()[\]]*$/g, ''))
    .filter((path) => !/^[/~]|\.\.\//.test(path) && !OTHER_NAME.test(path))
    .filter((path) => FILE_IN_FOLDER.test(path) || FILE_NAME.test(posix.basename(path)));
}

/** A task may name a file without its folders. */
function isSame(one: string, other: string): boolean {
  return `/${one}`.endsWith(`/${other}`) || `/${other}`.endsWith(`/${one}`);
}

/** The latin1 paths that have `merge=union`, and so cannot conflict. */
async function filterUnions(files: readonly string[]): Promise<Set<string>> {
  if (files.length === 0) return new Set();
  const { repository, folder } = await Project.current().open();
  const inFolder: Git = (args, options) => repository.git(['-C', folder, ...args], options);
  return filterByAttributes(inFolder, ['merge'], files.map(toLatin1), 'union').catch(() => new Set<string>());
}
