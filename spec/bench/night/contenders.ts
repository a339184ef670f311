// How each contender is given its tasks, how it is started, and how it marks a task as done.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { install } from '../install';
import { CLI } from '../project';

const PEERS = join(__dirname, 'peers');

/** The path of a file in the peers' packages, which are installed if need be. */
function installed(...path) {
  install(PEERS);
  return join(PEERS, 'node_modules', ...path);
}

const title = (id) => `Do thing ${id.slice(1)}`;

export const openHarness = {
  name: 'Open Harness',
  list: () => 'tasks.md',
  write: (ids) => ids.map((id) => `- [ ] ${id} [P] ${title(id)}\n`).join(''),
  done: /- \[x\]/g,
  command: ({ parallel, commit, flags = [], narrated = false }) => [
    ...[process.execPath, CLI, 'run', 'tasks.md', '--parallel', `${parallel}`, ...flags],
    ...(commit ? ['--commit'] : []),
    ...(narrated ? [] : ['--no-review', '--narrator', 'off']),
  ],
};

// Ralphy has no telemetry or update check. It has no switch for its notifications, but gets no display to show them on.
export const ralphy = {
  name: 'ralphy',
  leavesCommitToAgent: true,
  // It runs tasks at once only from YAML with a `parallel_group`.
  list: ({ parallel }) => (parallel > 1 ? 'tasks.yaml' : 'tasks.md'),
  write: (ids, { parallel }) =>
    parallel > 1
      ? `tasks:\n${ids.map((id) => `  - title: ${title(id)}\n    completed: false\n    parallel_group: 1\n`).join('')}`
      : ids.map((id) => `- [ ] ${title(id)}\n`).join(''),
  done: /- \[x\]|completed: true/g,
  // If git sees the YAML, ralphy stashes it while it still writes to it, and most of its ticks can be lost.
  contents: { '.gitignore': '.ralphy*\ntasks.yaml\n' },
  command: ({ parallel }) => [
    installed('ralphy-cli', 'dist', `ralphy-${process.platform}-${process.arch}`),
    ...['--fast', '--no-browser'],
    ...(parallel > 1
      ? ['--yaml', 'tasks.yaml', '--parallel', '--max-parallel', `${parallel}`]
      : ['--prd', 'tasks.md']),
  ],
};

// Headless, ralph-tui contacts no host, unless an old `configVersion` makes it download skills.
export const ralphTui = {
  name: 'ralph-tui',
  list: () => 'prd.json',
  write: (ids) =>
    JSON.stringify({
      name: 'bench',
      userStories: ids.map((id) => ({ id, title: title(id), passes: false })),
    }),
  done: /"passes": ?true/g,
  contents: {
    '.gitignore': '.ralph-tui\n',
    '.ralph-tui/config.toml': 'configVersion = "2.1"\nautoCommit = true\n',
  },
  command: ({ parallel }) => [
    // Without its install script, the `bun` package leaves the program in the package for this platform.
    installed('@oven', readdirSync(installed('@oven'))[0], 'bin', 'bun'),
    ...[
      '--no-install',
      installed('ralph-tui', 'dist', 'cli.js'),
      'run',
      '--prd',
      'prd.json',
      '--agent',
      'claude',
    ],
    // By default it stops after ten tasks, and waits a second after each.
    ...['--headless', '--no-setup', '--no-notify', '--iterations', '0', '--delay', '0'],
    ...(parallel > 1 ? ['--parallel', `${parallel}`, '--direct-merge'] : ['--serial']),
  ],
};

export const CONTENDERS = [openHarness, ralphy, ralphTui];
