// Compares runs of the built command with what plain file operations and porcelain git give, on random
// repositories. For a longer or another run: ORACLE_RUNS=50 ORACLE_SEED=7 npx jest spec/oracle
import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import fc from 'fast-check';
import { folder, git, write } from '../support/folders';
import { GIT_ENV } from '../support/gitUnderTest';
import { unattended } from '../support/unattended';
import { commitsOf, filesOf, indexOf, leaksOf } from './inspect';
import { scenarios } from './scenario';

/** The number of scenarios for each of the eight modes. */
const RUNS = Number(process.env.ORACLE_RUNS ?? 1);
const SEED = Number(process.env.ORACLE_SEED ?? 1);

const MODES = [false, true].flatMap((resume) =>
  [[], ['--commit'], ['--parallel', '2'], ['--parallel', '2', '--commit']].map((flags) => ({
    name: `${flags.join(' ') || 'no flags'}${resume ? ', stopped, pruned and resumed' : ''}`,
    flags,
    commit: flags.includes('--commit'),
    parallel: flags.includes('--parallel'),
    resume,
  })),
);

function sh(dir, ...scripts) {
  execFileSync('sh', ['-ec', scripts.join('\n')], { cwd: dir, env: GIT_ENV, stdio: 'pipe' });
}

const tick = ({ id }) => `sed -i 's/\\[ \\] ${id}/[x] ${id}/' tasks.md`;

/** Does the work by hand, in copies of a repository that has none of the user's work yet. */
function workByHand(dir, base, { staged, unstaged, tasks }, commit) {
  const [dirty, clean] = [folder(), folder()];
  sh(dir, `cp -a . '${dirty}'`, `cp -a . '${clean}'`);

  sh(dirty, staged, unstaged, ...tasks.flatMap((task) => [task.lastingEdits, tick(task)]));
  if (commit) {
    // The user's work comes after the commits here, so that none of it can be in them.
    for (const task of tasks)
      sh(clean, task.edits, tick(task), `git add -A; git commit -qm '${task.id} Edit'`);
    sh(clean, staged);
  }

  const expected = {
    files: filesOf(dirty),
    index: indexOf(commit ? clean : dirty),
    commits: commitsOf(clean, base),
  };
  remove(dirty, clean);
  return expected;
}

/** A long run would fill the disk if its folders stayed until the end. */
function remove(...dirs) {
  for (const dir of dirs) rmSync(dir, { recursive: true });
}

async function compare(scenario, { flags, commit, resume }) {
  const list = scenario.tasks
    .map((task) => `- [ ] ${task.id} ${task.inWorktree ? '[P] ' : ''}Edit\n`)
    .join('');
  const project = unattended(list, { coder: 'sh -e "$OUT/$KO_TASK_ID.sh"' });
  const { dir } = project;
  for (const task of scenario.tasks) write(project.out, { [`${task.id}.sh`]: task.edits });
  sh(dir, scenario.committed);
  const base = git(dir, 'rev-parse', 'HEAD').trim();
  const expected = workByHand(dir, base, scenario, commit);
  sh(dir, scenario.staged, scenario.unstaged);

  if (resume) {
    expectExit(3, await project.run(...flags, '--max-calls', String(scenario.tooFewCalls)));
    expect(leaksOf(dir)).toEqual([]);
    git(dir, 'gc', '--prune=now');
  }
  expectExit(0, await (resume ? project.resume('--max-calls', '99') : project.run(...flags)));

  expect({ files: filesOf(dir), index: indexOf(dir), commits: commitsOf(dir, base) }).toEqual(expected);
  expect(leaksOf(dir)).toEqual([]);
  git(dir, 'fsck');
  git(dir, 'gc');
  remove(dir);
}

function expectExit(expected, { status, stdout, stderr }) {
  if (status !== expected) throw new Error(`Exit code ${status}, not ${expected}:\n${stdout}${stderr}`);
}

describe('a run leaves the same files, index and commits as the work done by hand', () => {
  MODES.forEach((mode, number) => {
    const property = fc.asyncProperty(scenarios(mode), (scenario) => compare(scenario, mode));
    // Shrinking would take a run of the command for each step. Unbiased, even the first scenario is of full size.
    const options = { numRuns: RUNS, seed: SEED * MODES.length + number, endOnFailure: true, unbiased: true };
    it(`with ${mode.name}`, () => fc.assert(property, options), RUNS * 120_000);
  });
});
