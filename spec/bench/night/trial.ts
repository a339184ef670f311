// One run of one contender on the scripted `claude`, in a new repository, with its result checked.
import { existsSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { BARE_PATH } from '../../support/gitUnderTest';
import { repository } from '../repository';

/** The contenders' PATH, on which the script comes before any real `claude`. */
export const PATH = [join(__dirname, 'bin'), BARE_PATH].join(delimiter);

/** The lines of a file, or none if there is no such file. */
export const readLines = (path) =>
  existsSync(path) ? readFileSync(path, 'utf8').split('\n').filter(Boolean) : [];

/**
 * Runs `tasks` tasks, `parallel` at a time. `env` tells the script what to do (see bin/claude).
 * The result's `fault` says what is wrong with the work, if anything is.
 */
export async function trial(contender, options) {
  const settings = { parallel: 1, commit: true, files: 2000, timeout: 300_000, env: {}, ...options };
  const { tasks, commit, files, timeout } = settings;
  const ids = Array.from({ length: tasks }, (_, i) => `T${i + 1}`);
  const shared = settings.env.BENCH_FILE;
  const list = contender.list(settings);
  const repo = repository(
    {
      ...contender.contents,
      [list]: contender.write(ids, settings),
      ...(shared && { [shared]: 'Changes\n' }),
    },
    files,
  );
  const env = {
    PATH,
    // Turns off Bun's crash reports.
    DO_NOT_TRACK: '1',
    BENCH_COMMIT: commit && contender.leavesCommitToAgent ? 'yes' : '',
    ...settings.env,
  };
  const { ms, status, stdout, stderr } = await repo.time(contender.command(settings), { env, timeout });

  function findFault() {
    if (status === 'SIGKILL') return `stopped after ${Math.round(ms / 1000)} s`;
    const paths = shared ? [shared] : ids.map((id) => `${id}.txt`);
    const lines = paths.flatMap((path) => readLines(join(repo.cwd, path)));
    const kept = ids.filter((id) => lines.filter((line) => line === id).length === 1).length;
    if (kept < tasks) return `${kept} of ${tasks} lines are there once`;
    if (lines.length > tasks + (shared ? 1 : 0)) return 'stray lines are left';
    const done = readLines(join(repo.cwd, list)).join('\n').match(contender.done)?.length ?? 0;
    if (done < tasks) return `${done} of ${tasks} tasks are marked done`;
    if (commit) {
      if (repo.git('status', '--porcelain', '--', ...paths)) return 'work is left uncommitted';
      const commits = Number(
        repo.git('rev-list', '--count', '--no-merges', '--full-history', 'HEAD', '--', ...paths),
      );
      if (commits < tasks + (shared ? 1 : 0)) return 'a task has no commit of its own';
    }
    return status === 0 ? undefined : `exit code ${status}`;
  }

  const fault = findFault();
  if (fault && process.env.BENCH_VERBOSE) console.error(`${contender.name}: ${fault}\n${stdout}${stderr}`);
  /** The lines of a log in the run's HOME, such as `calls`. */
  const log = (name) => readLines(join(repo.home, name));
  return { ...repo, ms, fault, log };
}

/** A table cell: the figure, and what was wrong with the work behind it. */
export const cell = (figure, fault) => (fault ? `${figure} (FAILED: ${fault})` : `${figure}`);

/** The first fault among several results. */
export const faultOf = (results) => results.find(({ fault }) => fault)?.fault;
