import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { folder } from './folders';
import { BARE_PATH } from './gitUnderTest';

export const ROOT = join(__dirname, '..', '..');
export const CLI = join(ROOT, 'dist', 'cli', 'main.js');

/** An environment with no agent program, key or setting in it. */
export function bareEnv(more = {}) {
  return { PATH: BARE_PATH, HOME: folder(), TMPDIR: folder(), ...more };
}

/** Starts a program without blocking, so that a stand-in model in this process can answer it. */
export function start(file, args, { cwd = ROOT, env = bareEnv() as NodeJS.ProcessEnv } = {}) {
  const child = spawn(file, args, { cwd, env, stdio: ['ignore', 'pipe', 'pipe'] });
  const output = { stdout: '', stderr: '' };
  child.stdout.setEncoding('utf8').on('data', (text) => (output.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text) => (output.stderr += text));
  const ended = once(child, 'close').then(([status]) => ({ status, ...output }));
  return { child, output, ended };
}

export const exec = (file, args, options?) => start(file, args, options).ended;

/** Runs the built `harness` command. */
export const harness = (cwd, args, env?) => exec(process.execPath, [CLI, ...args], { cwd, env });

export async function until(condition) {
  while (!(await condition())) await new Promise((resolve) => setTimeout(resolve, 20));
}

export const read = (dir, name) => readFileSync(join(dir, name), 'utf8');

/** Every file of a project, by path, less git's and our own. */
export function filesOf(dir) {
  const paths = readdirSync(dir, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => relative(dir, join(entry.parentPath, entry.name)))
    .filter((path) => !/^(\.git|\.harness\/runs)\b/.test(path));
  return Object.fromEntries(paths.sort().map((path) => [path, readFileSync(join(dir, path), 'latin1')]));
}

export const SAMPLE = filesOf(join(ROOT, 'examples', 'sample'));
