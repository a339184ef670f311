// A user's program with one call under way, for specs that end it in various ways.
import { Run } from '../../../src/events/Scope';
import { shellRunner } from '../../../src/runners/shellRunner';

const [mode] = process.argv.slice(2);
if (mode === 'listens') process.once('SIGINT', () => console.log('heard'));
if (mode === 'exits') process.once('SIGUSR2', () => process.exit(7));

const listeners = () => ['SIGTERM', 'SIGHUP', 'exit'].map((name) => process.listenerCount(name)).join();
const before = listeners();
const cwd = process.cwd();
const run = new Run(cwd);
const { signal } = run.root;
console.log(run.id);

run.root.enter(() =>
  shellRunner('mine', { timeoutMs: 600_000, idleTimeoutMs: 600_000 })({
    callId: 'A',
    agent: 'A',
    prompt: '',
    access: 'read',
    cwd,
    signal,
  })
    .forEach((event) => console.log(event.kind))
    .catch((error) => console.log(error.code))
    .finally(() => console.log(listeners() === before ? 'clean' : 'leaked')),
);
