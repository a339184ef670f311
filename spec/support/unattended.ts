import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { bareEnv, CLI, start, until } from './exec';
import { folder, git, repository } from './folders';
import { scriptAgent } from './scriptAgent';

/**
 * A repository whose agent is a script. Scripts and checks can write to $OUT, a folder outside it. Each call
 * is logged there, and its prompt kept.
 */
export function unattended(
  tasks,
  { coder = 'echo "$KO_TASK_ID" >> "$KO_TASK_ID.txt"', reviewer = `echo '{"passed":true}'`, files = {} } = {},
) {
  const out = folder({ calls: '' });
  const log =
    'echo "$KO_AGENT $KO_TASK_ID" >> "$OUT/calls"; printf %s "$KO_PROMPT" > "$OUT/$KO_AGENT-$KO_TASK_ID"';
  const dir = scriptAgent(repository({ 'tasks.md': tasks, ...files }), {
    coder: `${log}\n${coder}`,
    reviewer: `${log}\n${reviewer}`,
  });
  git(dir, 'add', '-A');
  git(dir, 'commit', '-qm', 'Add the agent');
  const env = bareEnv({ OUT: out });
  const begin = (...args) => start(process.execPath, [CLI, ...args], { cwd: dir, env });
  const RUN = ['run', 'tasks.md', '--agent', 'script'];

  return {
    dir,
    out,
    env,
    run: (...flags) => begin(...RUN, ...flags).ended,
    resume: (...flags) => begin('resume', ...flags).ended,
    /** Starts a run, and waits until a script has made `$OUT/waiting`. */
    async runUntilWaiting(...flags) {
      const started = begin(...RUN, ...flags);
      await until(() => existsSync(join(out, 'waiting')));
      return started;
    },
    calls: () => readFileSync(join(out, 'calls'), 'utf8').split('\n').slice(0, -1),
    prompt: (agent, id) => readFileSync(join(out, `${agent}-${id}`), 'utf8'),
  };
}

/** Shell that hangs the first time it runs, with its pid in `$OUT/waiting`. */
export const HANG_ONCE =
  '[ -e "$OUT/waiting" ] || { echo $$ > "$OUT/pid"; mv "$OUT/pid" "$OUT/waiting"; exec sleep 600; }';

/** Shell that goes on only once this many tasks have reached it. */
export const meet = (count) =>
  `mkdir -p "$OUT/met"; touch "$OUT/met/$KO_TASK_ID"; until [ "$(ls "$OUT/met" | wc -l)" -ge ${count} ]; do sleep 0.02; done`;

export const eventsOf = (stdout) =>
  stdout
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));

/** Makes a worktree differ from the merged files, so that the checks run in the user's folder too. */
export const CHECK_AFTER_MERGE = ['--setup', 'case $PWD in *-worktree-*) touch only-here;; esac'];
