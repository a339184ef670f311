import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { BARE_PATH } from '../support/gitUnderTest';

/**
 * A git repository with one commit, which holds `contents` (text by path) and `files` source files.
 * Its programs get a bare environment and a temporary HOME beside it. Both are removed when this process ends.
 */
export function repository(contents: Record<string, string>, files = 0) {
  const root = fs.mkdtempSync(join(tmpdir(), 'harness-bench-'));
  process.setMaxListeners(0).on('exit', () => fs.rmSync(root, { recursive: true, force: true }));
  const [cwd, home, tmp] = ['project', 'home', 'tmp'].map((name) => join(root, name));
  for (const folder of [cwd, home, tmp]) fs.mkdirSync(folder);
  const bare = { PATH: BARE_PATH, HOME: home, TMPDIR: tmp };
  const git = (...args) => execFileSync('git', args, { cwd, env: bare, stdio: 'pipe', encoding: 'utf8' });

  // Git rereads the files that are as new as its index, and a real project has few of those.
  const anHourAgo = new Date(Date.now() - 3_600_000);
  const put = (path, text) => {
    fs.mkdirSync(dirname(join(cwd, path)), { recursive: true });
    fs.writeFileSync(join(cwd, path), text, { mode: text.startsWith('#!') ? 0o755 : 0o644 });
    fs.utimesSync(join(cwd, path), anHourAgo, anHourAgo);
  };
  for (const [path, text] of Object.entries(contents)) put(path, text);
  for (let i = 0; i < files; i++)
    put(`src/${i % 20}/${i % 500}/${i}.ts`, `export const value = ${i};\n`.repeat(40));
  fs.writeFileSync(
    join(home, '.gitconfig'),
    '[user]\nname = Bench\nemail = bench@example.invalid\n[gc]\nauto = 0\n[maintenance]\nauto = false\n',
  );
  git('init', '-b', 'main');
  git('add', '-A');
  git('commit', '-qm', 'Start');

  /** Runs a command in the repository and times it. `status` is its exit code, or the signal that ended it. */
  async function time([file, ...args]: string[], { env = {}, timeout = 0 } = {}) {
    const logs = ['stdout', 'stderr'].map((name) => join(root, name));
    const outputs = logs.map((log) => fs.openSync(log, 'w'));
    const began = performance.now();
    const child = spawn(file, args, {
      cwd,
      env: { ...bare, ...env },
      stdio: ['ignore', ...outputs],
      timeout,
      killSignal: 'SIGKILL',
    });
    const [code, signal] = await once(child, 'exit');
    const ms = performance.now() - began;
    for (const output of outputs) fs.closeSync(output);
    const [stdout, stderr] = logs.map((log) => fs.readFileSync(log, 'utf8'));
    return { ms, status: code ?? signal, stdout, stderr };
  }

  return { cwd, home, git, time };
}
