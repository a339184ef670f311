// Prints the tables of docs/performance.md. npm run bench -- [night] [night:ROW] [peers] [scale] [graph] [git]
import { execFileSync, spawnSync } from 'node:child_process';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { BARE_PATH } from '../support/gitUnderTest';
import { median, row, table, times } from './figures';
import { install } from './install';
import { night, NIGHT_PARTS } from './night';
import { project } from './project';

const PEER_LIMIT_MS = 20_000;
const PEERS = {
  LangGraph: 'langGraph',
  'LangGraph functional': 'langGraphFunctional',
  Mastra: 'mastra',
  LlamaIndex: 'llamaIndex',
};

const whole = (value) =>
  value === Infinity ? `over ${whole(PEER_LIMIT_MS)}` : Math.round(value).toLocaleString('en-US');

/** One fresh process. For `cold`, the time is that of all of it. */
function once(args, env = {}) {
  const began = performance.now();
  const timeout = args[0].startsWith('peers/') ? PEER_LIMIT_MS : undefined;
  const options = { cwd: __dirname, env: { ...env, MASTRA_TELEMETRY_DISABLED: 'true' }, timeout };
  const { status, signal, stdout, stderr } = spawnSync(process.execPath, args.map(String), options);
  if (signal === 'SIGTERM') return { ms: Infinity, mb: Infinity };
  if (status !== 0) throw new Error(`${args.join(' ')} failed: ${stderr}`);
  const figures = JSON.parse(String(stdout) || '{}');
  return args.includes('cold') ? { ...figures, ms: performance.now() - began } : figures;
}

/** The medians of several contenders, which take turns. One that needs over five seconds runs once. */
function race(contenders, rounds = 5) {
  const results = contenders.map(() => []);
  for (let round = 0; round < rounds; round++) {
    contenders.forEach(([args, env], at) => results[at][0]?.ms > 5000 || results[at].push(once(args, env)));
  }
  return results.map((all) => ({ ms: median(all.map(({ ms }) => ms)), mb: median(all.map(({ mb }) => mb)) }));
}

function peers() {
  install(join(__dirname, 'peers'));
  table('workload', 'Open Harness', ...Object.keys(PEERS), 'bare Subject', 'against the best peer');
  for (const [workload, n] of [
    ['seq', 10_000],
    ['fan', 10_000],
    ['emit', 100_000],
    ['runs', 10_000],
    ['cold', 1],
  ] as const) {
    const files = ['openHarness', ...Object.values(PEERS).map((name) => `peers/${name}`), 'subject'];
    const all = race(files.map((file) => [[`${file}.mjs`, workload, n]]));
    const best = (key) => Math.min(...all.slice(1, -1).map((figures) => figures[key]));
    const name = `\`${workload}\`${n > 1 ? ` ${whole(n)}` : ''}`;
    row(`${name}, ms`, ...all.map(({ ms }) => whole(ms)), `${times(best('ms') / all[0].ms)} as fast`);
    if (workload === 'seq' || workload === 'fan') {
      row(
        `${name}, peak MB`,
        ...all.map(({ mb }) => (mb === Infinity ? '' : whole(mb))),
        `${times(all[0].mb / best('mb'))} the memory`,
      );
    }
    if (workload === 'runs') {
      const [{ ms }] = race([[['openHarness.mjs', workload, n], { BENCH_AGENT: 'injected' }]]);
      row(`${name}, injected, ms`, whole(ms), '', '', '', '', '', `${times(best('ms') / ms)} as fast`);
    }
  }
  const [ours, floor] = race(
    [[['openHarness.mjs', 'cold']], [['--input-type=module', '-e', 'import "rxjs"', 'cold']]],
    21,
  );
  console.log(`\nCold: ${whole(ours.ms)} ms, ${times(ours.ms / floor.ms)} a process that only imports rxjs.`);
}

function tenfold(workloads) {
  table('ten times the', '10,000, ms', '100,000, ms', 'ratio');
  for (const [name, file, workload] of workloads) {
    const [small, large] = race(
      [10_000, 100_000].map((n) => [[`${file}.mjs`, workload, n]]),
      3,
    );
    row(name, whole(small.ms), whole(large.ms), times(large.ms / small.ms));
  }
}

function scale() {
  tenfold([
    ['tasks in turn', 'openHarness', 'seq'],
    ['tasks, 16 at once', 'openHarness', 'fan'],
    ['events', 'openHarness', 'emit'],
    ...['record', 'read', 'replay', 'resume'].map((name) => [`calls to ${name}`, 'recording', name]),
  ]);
  // A leak of even 16 bytes a task would end these processes.
  const [small, large] = [1_000_000, 3_000_000].map((n) =>
    once(['--max-old-space-size=16', 'openHarness.mjs', 'seq', n], { BENCH_HISTORY: 'false' }),
  );
  console.log(
    `\nWith history: false and a heap limit of 16 MB, a million tasks peak at ${whole(small.mb)} MB resident, and three million at ${whole(large.mb)} MB.`,
  );
}

function graph() {
  tenfold(['chain', 'wide', 'dense'].map((shape) => [`items, ${shape}`, 'graphMap', shape]));
}

async function git() {
  const script = 'echo "$KO_TASK_ID" >> src/0/0/0.ts';
  const { git, run } = project({ tasks: 42, script, files: 20_000 });
  const statuses = Array.from({ length: 21 }, () => {
    const began = performance.now();
    git('status');
    return performance.now() - began;
  });
  const status = median(statuses);
  console.log(
    `\nAmong 20,000 files, git status takes ${whole(status)} ms. A task whose agent only edits a file:`,
  );
  for (const flags of [[], ['--commit']]) {
    const { events } = await run('--no-review', '--limit', '21', ...flags);
    const starts = events
      .filter(({ topic }) => /^(task:start|harness:complete)$/.test(topic))
      .map(({ timestamp }) => Date.parse(timestamp));
    const [first, ...later] = starts.slice(1).map((end, at) => end - starts[at]);
    console.log(
      `${flags[0] ?? 'no flag'}: ${whole(median(later))} ms, ${times(median(later) / status)} that; the first of a run ${whole(first)} ms, ${times(first / status)}.`,
    );
  }
}

async function main(args) {
  const parts = [peers, scale, graph, git];
  const names = [...NIGHT_PARTS, ...parts.map(({ name }) => name)];
  const unknown = args.find((name) => !names.includes(name));
  if (unknown) {
    console.error(`There is no part "${unknown}". The parts are: ${names.join(', ')}.`);
    process.exit(2);
  }

  const gitVersion = execFileSync('git', ['--version'], {
    env: { PATH: BARE_PATH },
    encoding: 'utf8',
  }).trim();
  console.log(
    `Node ${process.version}, ${gitVersion}, ${process.platform}, ${cpus().length} cores of ${cpus()[0].model}`,
  );
  const wanted = args.length > 0 ? args : names;
  await night(wanted);
  for (const part of parts) if (wanted.includes(part.name)) await part();
}

void main(process.argv.slice(2));
