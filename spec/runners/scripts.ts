import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { AgentRequest } from '../../src/runners/Runner';
import { shellRunner } from '../../src/runners/shellRunner';
import { folder, write } from '../support/folders';

export const PROJECT = '.ko/agent-harnesses';

export function install(dir, path, text) {
  write(dir, { [path]: text });
  chmodSync(join(dir, path), 0o755);
  return dir;
}

export function requestIn(cwd, fields = {}): AgentRequest {
  const signal = new AbortController().signal;
  return { callId: 'Coder', agent: 'Coder', prompt: 'Do it', access: 'edit', cwd, signal, ...fields };
}

/** All that a call emitted, its last event, and its error if it failed. */
export async function settle(call$) {
  const events: Record<string, unknown>[] = [];
  const error = await call$.forEach((event) => events.push(event)).catch((thrown) => thrown);
  return { events, end: events.at(-1)!, error };
}

/** A project whose agent harness `mine` is this shell code, and a call to it. */
export function script(body, { request = {}, env = {}, ...options }: Record<string, object | number> = {}) {
  const cwd = install(folder(), `${PROJECT}/mine`, `#!/bin/sh\n${body}\n`);
  const runner = shellRunner('mine', {
    ...options,
    env: { PATH: process.env.PATH, HOME: cwd, ...Object(env) },
  });
  const call$ = runner(requestIn(cwd, request));
  return { cwd, runner, call$, call: () => settle(call$) };
}

export async function until(condition) {
  while (!condition()) await sleep(10);
}

/** Waits for a script to write a line to a file. */
export async function lineIn(dir, name) {
  const read = () => (existsSync(join(dir, name)) ? readFileSync(join(dir, name), 'utf8') : '');
  await until(() => read().endsWith('\n'));
  return read().trim();
}

export function isRunning(pid) {
  try {
    return !execFileSync('ps', ['-o', 'stat=', '-p', pid], { encoding: 'utf8' }).trim().startsWith('Z');
  } catch (error) {
    if ((error as { status?: number }).status === 1) return false;
    throw error;
  }
}

/** Shell code that leaves a process in a session of its own, with no parent. Its id goes to `file`. */
export function escapee(file) {
  const start = `const c = require("child_process").spawn("sleep", ["300"], { detached: true, stdio: "ignore" })`;
  return `'${process.execPath}' -e '${start}; c.unref(); console.log(String(c.pid))' > ${file}.new; mv ${file}.new ${file}`;
}

export const INIT = { type: 'system', subtype: 'init', session_id: 's' };
export const result = (fields = {}) => ({
  type: 'result',
  subtype: 'success',
  is_error: false,
  result: 'Done',
  ...fields,
});
export const says = (text) => ({ type: 'assistant', message: { content: [{ type: 'text', text }] } });
export const jsonl = (...messages) => messages.map((message) => `${JSON.stringify(message)}\n`).join('');
export const prints = (...messages) => `cat <<'END'\n${jsonl(...messages)}END`;
