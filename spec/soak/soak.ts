// Kills a parallel run at seeded moments, resumes it, and compares the end with an undisturbed run's.
// npm run soak -- [moments] [first seed]
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { listProcesses } from '../../src/process/listProcesses';
import { seededRandom } from '../../src/testing/explore';
import { BARE_PATH, GIT_ENV } from '../support/gitUnderTest';

const CLI = join(__dirname, '..', '..', 'dist', 'cli', 'main.js');
const IDS = Array.from({ length: 20 }, (_, i) => `T${String(i + 1).padStart(3, '0')}`);
const IN_PLACE = ['T001', 'T011', 'T020'];
const RUN = ['run', 'tasks.md', '--agent', 'soak', '--parallel', '4', '--commit', '--check', 'sh check.sh'];

// Each task appends, so that a change applied twice shows. In the user's folder partial edits stay, so there
// it looks first, as an agent is told to. T005 and T006 conflict, and T008 fails its first check.
const AGENT = `#!/bin/sh
echo "$KO_AGENT $KO_TASK_ID" >> "$CALLS"
[ "$KO_AGENT" = Reviewer ] && exec echo '{"passed":true}'
case "$KO_PROMPT" in *"was interrupted"*) told=1 ;; esac
[ -n "$told" ] && grep -qs . "$KO_TASK_ID.txt" || echo "$KO_TASK_ID" >> "$KO_TASK_ID.txt"
case "$KO_TASK_ID" in
  T005 | T006) echo "$KO_TASK_ID" >> shared.txt; sort -o shared.txt shared.txt ;;
  T008) if [ -e broken ]; then rm broken T008.txt; echo T008 > T008.txt; else touch broken; fi ;;
  T013) mv old.bin new.bin; chmod +x new.bin ;;
esac
sleep 0.1
echo Done.
`;
const FILES = {
  'tasks.md': IDS.map((id) => `- [ ] ${id} ${IN_PLACE.includes(id) ? '' : '[P] '}Write ${id}.txt\n`).join(''),
  'check.sh': 'echo check >> "$CALLS"\n[ ! -e broken ]\n',
  'shared.txt': 'A\n',
  'old.bin': '\0\x01\x02',
  '.ko/agent-harnesses/soak': AGENT,
};

class Project {
  root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'harness-soak-')));
  commands = 0;
  cwd = join(this.root, 'project');
  env = {
    PATH: BARE_PATH,
    HOME: this.root,
    TMPDIR: join(this.root, 'tmp'),
    GIT_DEFAULT_REF_FORMAT: GIT_ENV.GIT_DEFAULT_REF_FORMAT,
    CALLS: '',
  };

  constructor() {
    fs.mkdirSync(this.env.TMPDIR);
    fs.mkdirSync(join(this.cwd, '.ko/agent-harnesses'), { recursive: true });
    fs.writeFileSync(join(this.root, '.gitconfig'), '[user]\nname = Soak\nemail = soak@example.invalid\n');
    for (const [name, text] of Object.entries(FILES))
      fs.writeFileSync(join(this.cwd, name), text, { mode: text === AGENT ? 0o755 : 0o644 });
    for (const args of [['init'], ['add', '-A'], ['commit', '-m', 'Start']]) this.git(...args);
    fs.writeFileSync(join(this.cwd, 'notes.txt'), 'Uncommitted work.\n');
  }

  git(...args) {
    return execFileSync('git', args, { cwd: this.cwd, env: this.env, encoding: 'utf8', stdio: 'pipe' });
  }

  /** Gives the events that the command printed. With `stop`, it is signalled a little after that many. */
  async harness(args, stop?) {
    fs.writeFileSync((this.env.CALLS = join(this.root, `calls-${this.commands++}`)), '');
    const child = spawn(process.execPath, [CLI, ...args, '--json'], { cwd: this.cwd, env: this.env });
    let [stdout, stderr, timer] = ['', '', undefined as NodeJS.Timeout | undefined];
    child.stderr.on('data', (text) => (stderr += text));
    child.stdout.on('data', (text) => {
      stdout += text;
      if (stop && stdout.split('\n').length > stop.events)
        timer ??= setTimeout(() => child.kill(stop.signal), stop.ms);
    });
    const [status] = await once(child, 'close');
    clearTimeout(timer);
    const events = stdout
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line));
    return { status, stderr, events };
  }

  /** How often the agent and the check were really started by the last command. */
  started() {
    return fs.readFileSync(this.env.CALLS, 'utf8').split('\n').length - 1;
  }

  outcome() {
    const files = fs
      .readdirSync(this.cwd, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => join(entry.parentPath, entry.name))
      .filter((path) => !/^\.(git|harness)\//.test(relative(this.cwd, path)))
      .map((path) => `${relative(this.cwd, path)} ${fs.statSync(path).mode} ${fs.readFileSync(path, 'hex')}`);
    const commits = this.git('log', '--format=%x00%s', '--name-only', '--no-renames').split('\0');
    return {
      files: files.sort(),
      commits: commits.map((commit) => commit.trim()).sort(),
      status: this.git('status', '--porcelain'),
      temporary: fs.readdirSync(this.env.TMPDIR),
      running: listProcesses()
        .filter(({ environment }) => environment.includes(`HOME=${this.root}`))
        .map(({ pid }) => pid),
    };
  }
}

/** The calls and checks that ended by themselves, by their ids. */
function finishedIn(events) {
  const ids = new Map(
    events
      .filter((e) => e.callId && e.type !== 'narrative' && e.type !== 'harness')
      .map((e) => [e.metadata.spanId, e.callId]),
  );
  const ends = events.filter(
    (e) => /^(agent:session_end|validation:complete)$/.test(e.topic) && !e.error && !e.cancelled,
  );
  return ends.map((e) => ids.get(e.metadata.spanId));
}

async function trial(seed, eventCount, expected) {
  const random = seededRandom(seed);
  const project = new Project();
  const moment = () => ({
    events: 1 + Math.floor(random() * (eventCount - 20)),
    ms: random() * 40,
    signal: random() < 0.8 ? 'SIGKILL' : 'SIGINT',
  });
  // Every third run is killed once more, while it is being resumed.
  const stops = seed % 3 === 0 ? [moment(), moment()] : [moment()];
  const finished = new Set();
  let last = await project.harness(RUN, stops.shift());
  const wasStopped = last.status !== 0;

  for (let more = true; more && last.status !== 0;) {
    for (const id of finishedIn(last.events)) finished.add(id);
    more = stops.length > 0;
    last = await project.harness(['resume'], stops.shift());
    if (![0, 130, null].includes(last.status)) return `the resume failed in ${project.cwd}: ${last.stderr}`;

    const starts = last.events.filter((e) => /^(agent:session_start|validation:start)$/.test(e.topic));
    const again = starts.find((e) => e.type === 'agent' && !e.reused && finished.has(e.callId));
    if (again) return `${again.callId} was made again in ${project.cwd}`;
    const allowed = starts.filter((e) => !finished.has(e.callId)).length;
    if (last.status === 0 && project.started() > allowed) return `too much was started in ${project.cwd}`;
  }
  const outcome = project.outcome();
  for (const key of Object.keys(expected)) {
    if (isDeepStrictEqual(outcome[key], expected[key])) continue;
    const odd = [outcome[key]].flat().filter((one) => ![expected[key]].flat().includes(one));
    return `its ${key} differ in ${project.cwd}: ${JSON.stringify(odd)}`;
  }
  fs.rmSync(project.root, { recursive: true });
  return wasStopped ? undefined : trial(seed + 1_000_000, eventCount, expected);
}

async function main([count = 200, first = 1]) {
  const calm = new Project();
  const { status, stderr, events } = await calm.harness(RUN);
  if (status !== 0) throw new Error(`The undisturbed run failed in ${calm.cwd}: ${stderr}`);
  const expected = { ...calm.outcome(), temporary: [], running: [] };
  fs.rmSync(calm.root, { recursive: true });

  const seeds = Array.from({ length: count }, (_, i) => first + i);
  let failures = 0;
  const work = async () => {
    for (let seed = seeds.shift(); seed !== undefined; seed = seeds.shift()) {
      const fault = await trial(seed, events.length, expected);
      if (fault) console.log(`Seed ${seed}: ${fault}`);
      if (fault) failures++;
    }
  };
  await Promise.all([work(), work()]);
  console.log(`${count - failures} of ${count} killed runs ended as the undisturbed one did.`);
  process.exitCode = failures === 0 ? 0 : 1;
}

void main(process.argv.slice(2).map(Number));
