// A user's program with a call under way, for specs that end it in various ways.
import { writeSync } from 'node:fs';
import { join } from 'node:path';
import { shellRunner } from '../../src/runners/shellRunner';
import { Run } from '../../src/scope/Run';

const modes = (process.argv[2] ?? '').split(' ');
// Written at once, since a signal leaves no time to flush.
const say = (line: string) => void writeSync(1, `${line}\n`);

function useSignalExit() {
  for (const mode of modes) {
    const handler = (_code: unknown, signal: unknown) => (
      say(`${mode} ${signal}`),
      modes.includes('captures')
    );
    if (mode === 'v3') require('signal-exit-3')(handler);
    if (mode === 'v4') require('signal-exit-4').onExit(handler);
  }
}

if (modes.includes('listens')) process.once('SIGINT', () => say('heard'));
if (modes.includes('stays')) process.on('SIGINT', () => say('heard'));
if (modes.includes('exits')) process.once('SIGUSR2', () => process.exit(7));
if (!modes.includes('late')) useSignalExit();

const listeners = () => ['SIGTERM', 'SIGHUP', 'exit'].map((name) => process.listenerCount(name)).join();
const before = listeners();
const cwd = process.cwd();
const run = new Run(cwd);
const { signal } = run.root;
say(run.id);

function call(runnerOf: typeof shellRunner, agent: string) {
  const runner = runnerOf('mine', { timeoutMs: 600_000, idleTimeoutMs: 600_000 });
  void runner({ callId: agent, agent, prompt: '', access: 'read', cwd, signal })
    .forEach((event) => say(event.kind))
    .catch((error) => say(error.code))
    .finally(() => say(listeners() === before ? 'clean' : 'leaked'));
}

run.root.enter(() => call(shellRunner, 'A'));
if (modes.includes('copy')) {
  const source = join(__dirname, '../../src');
  for (const file of Object.keys(require.cache)) if (file.startsWith(source)) delete require.cache[file];
  call(require('../../src/runners/shellRunner').shellRunner, 'Slow');
}
if (modes.includes('parallel')) call(shellRunner, 'Slow');
if (modes.includes('late')) useSignalExit();
