import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { BARE_PATH } from '../support/gitUnderTest';

const CLI = join(__dirname, '..', '..', 'dist', 'cli', 'main.js');

/** A repository with `[P]` tasks, whose agent is `script`. It is removed when this process ends. */
export function project({ tasks, script, files = 0 }) {
  const cwd = mkdtempSync(join(tmpdir(), 'harness-bench-'));
  process.setMaxListeners(0).on('exit', () => rmSync(cwd, { recursive: true, force: true }));
  const env = { PATH: BARE_PATH, HOME: cwd };
  const put = (path, text, mode = 0o644) => {
    mkdirSync(dirname(join(cwd, path)), { recursive: true });
    writeFileSync(join(cwd, path), text, { mode });
  };
  const git = (...args) => execFileSync('git', args, { cwd, env, stdio: 'pipe' });

  put('tasks.md', Array.from({ length: tasks }, (_, i) => `- [ ] T${i + 1} [P] Write a file\n`).join(''));
  put('.ko/agent-harnesses/script', `#!/bin/sh\n${script}\n`, 0o755);
  for (let i = 0; i < files; i++)
    put(`src/${i % 20}/${i % 500}/${i}.ts`, `export const value = ${i};\n`.repeat(40));
  git('init');
  git('config', 'user.name', 'Bench');
  git('config', 'user.email', 'bench@example.invalid');
  git('config', 'gc.auto', '0');
  git('add', '-A');
  git('commit', '-qm', 'Start');

  async function run(...flags) {
    const began = performance.now();
    const child = spawn(process.execPath, [CLI, 'run', 'tasks.md', '--agent', 'script', '--json', ...flags], {
      cwd,
      env,
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    let stdout = '';
    child.stdout.on('data', (text) => (stdout += text));
    const [status] = await once(child, 'close');
    const ms = performance.now() - began;
    if (status !== 0) throw new Error(`The run ended with status ${status}.`);
    const names = readdirSync(cwd).filter((name) => /\.(txt|md)$/.test(name));
    return {
      ms,
      events: stdout
        .trimEnd()
        .split('\n')
        .map((line) => JSON.parse(line)),
      files: Object.fromEntries(names.map((name) => [name, readFileSync(join(cwd, name), 'utf8')])),
    };
  }
  return { cwd, git, put, run };
}
