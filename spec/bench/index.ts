// Prints the tables of docs/performance.md. npm run bench -- [peers] [scale] [graph] [git] [parallel]
import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { project } from './project';

const PEER_LIMIT_MS = 20_000;
const PEERS = {
  LangGraph: 'langGraph',
  'LangGraph functional': 'langGraphFunctional',
  Mastra: 'mastra',
  LlamaIndex: 'llamaIndex',
};

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
const whole = (value) =>
  value === Infinity ? `over ${whole(PEER_LIMIT_MS)}` : Math.round(value).toLocaleString('en-US');
const times = (ratio) => `${ratio.toFixed(ratio < 2 ? 2 : 1)}×`;
const row = (...cells) => console.log(`| ${cells.join(' | ')} |`);
const table = (...heads) => (console.log(), row(...heads), row(...heads.map(() => '---')));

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
  const cwd = join(__dirname, 'peers');
  if (!existsSync(join(cwd, 'node_modules')))
    execFileSync('npm', ['ci', '--ignore-scripts'], { cwd, stdio: 'ignore' });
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
  // Git rereads the files that are as new as its index.
  await sleep(1500);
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

async function parallel() {
  const run = (...flags) =>
    project({ tasks: 16, script: 'sleep 2; echo x > "$KO_TASK_ID.txt"' }).run('--no-review', ...flags);
  const [alone, together] = [await run(), await run('--parallel', '4')];
  console.log(
    `\n16 two-second tasks: ${whole(alone.ms)} ms in turn, ${whole(together.ms)} ms with --parallel 4, ${times(alone.ms / together.ms)} as fast.`,
  );
}

async function main(wanted) {
  console.log(`Node ${process.version}, ${process.platform}, ${cpus().length} cores of ${cpus()[0].model}`);
  for (const part of [peers, scale, graph, git, parallel])
    if (wanted.length === 0 || wanted.includes(part.name)) await part();
}

void main(process.argv.slice(2));
