import { readdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { lastValueFrom, NEVER, Observable, of, Subject } from 'rxjs';
import { executeRun } from '../../src/harness/executeRun';
import { call } from '../../src/runners/call';
import { Run } from '../../src/scope/Run';
import { currentScope } from '../../src/scope/Scope';
import { changeCaptureKey } from '../../src/steps/files';
import { recordingPathsKey } from '../../src/steps/Recording';
import { captureChanges } from '../../src/workspace/captureChanges';
import { patchOf, pathsIn, withEnv } from '../git/files';
import { folder, repository, write } from '../support/folders';

const END = { kind: 'session_end', output: '' };
const open = [];
afterEach(() => Promise.all(open.splice(0).map((close) => close())));

/** A run whose agents do what the test tells them. */
function runIn(dir, { exclude = [] } = {}) {
  const [run, running$] = [new Run(dir), new Subject()];
  const closed = lastValueFrom(
    executeRun(run, { name: 'spec' }, { aborted$: NEVER, commands$: NEVER, sinks: [] }, () => running$),
    { defaultValue: 0 },
  );
  run.set(changeCaptureKey, captureChanges);
  run.set(recordingPathsKey, exclude);
  const said = [];
  const patches = [];
  let calls = 0;
  run.bus.events$.subscribe((event) => event.topic === 'harness:status' && said.push(event.message));

  function begin({ started = undefined, ...request } = {}) {
    const [name, seen] = [`Agent${++calls}`, []];
    let ended;
    const agent = new Promise((resolve) => (started ??= (agent) => resolve([agent, currentScope()])));
    const done = new Promise((resolve) => (ended = () => resolve(seen)));
    run.bus.events$.subscribe((event) => {
      if (event.agent !== name || event.kind === 'session_start' || event.error) return;
      seen.push(event.kind === 'changes' ? pathsIn(event.patch) : event.kind);
      if (event.kind === 'changes') patches.push(event.patch);
    });
    const runner = () => new Observable((agent) => void started(agent));
    const subscription = call(
      run,
      { agent: name, prompt: '', access: 'edit', ...request },
      { runner },
    ).subscribe({
      error: (error) => ended(seen.push(error)),
      complete: ended,
    });
    return { name, agent, seen, done, cancel: () => subscription.unsubscribe() };
  }

  async function start(request?) {
    const call = begin(request);
    const [agent, scope] = await call.agent;
    expect(scope.options).toMatchObject({ kind: 'call', name: call.name });
    const end = () => (agent.next(END), agent.complete(), call.done);
    return { ...call, agent, end };
  }

  async function edit(files, request = {}) {
    const call = await start(request);
    write(request.cwd ?? dir, files);
    return call.end();
  }

  function close() {
    running$.complete();
    return closed;
  }
  open.push(close);
  return { said, patches, begin, start, edit, close };
}

describe('captureChanges', () => {
  it('emits the changes just before the end, if there are any', async () => {
    const dir = repository();
    const run = runIn(dir);
    const call = await run.start();
    write(dir, { a: '1' });
    call.agent.next({ kind: 'text', text: 'Done.' });
    expect(await call.end()).toEqual(['text', ['a'], 'session_end']);
    expect(await run.edit({ a: '1' })).toEqual(['session_end']);
    expect(run.said).toEqual([]);
  });

  it('emits the changes of a failed call before its error', async () => {
    const dir = repository();
    const call = await runIn(dir).start();
    write(dir, { a: '1' });
    call.agent.error('broken');
    expect(await call.done).toEqual([['a'], 'broken']);
  });

  it('takes no snapshot for a call that cannot edit', () => {
    const started = (agent) => of(END).subscribe(agent);
    expect(runIn(repository()).begin({ access: 'read', started }).seen).toEqual(['session_end']);
  });

  it('gives no call what changed between calls', async () => {
    const dir = repository();
    const run = runIn(dir);
    await run.edit({ a: '1' });
    write(dir, { 'tasks.md': '[x]' });
    expect(await run.edit({ b: '1' })).toEqual([['b'], 'session_end']);
  });

  it('gives each change to one of the overlapping calls, in order', async () => {
    const dir = repository();
    const run = runIn(dir);
    const first = await run.start();
    write(dir, { a: '1\n' });
    const [second, third] = await Promise.all([run.start(), run.start()]);
    await second.end();
    write(dir, { a: '2\n' });
    await Promise.all([third.end(), first.end()]);
    expect(run.patches).toEqual([expect.stringMatching(/@@\n\+1\n$/), expect.stringMatching(/-1\n\+2\n$/)]);
  });

  it.each([
    ['at work', () => undefined],
    ['waiting for its patch', (call) => void call.end()],
  ])('gives the next call the edits of one that was cancelled while %s', async (_, advance) => {
    const dir = repository();
    const run = runIn(dir);
    const call = await run.start();
    write(dir, { a: '1' });
    advance(call);
    await Promise.resolve();
    call.cancel();
    expect(call.agent.closed).toBe(true);
    expect(await run.edit({ b: '1' })).toEqual([['a', 'b'], 'session_end']);
    write(dir, { between: '1' });
    expect(await run.edit({})).toEqual(['session_end']);
  });

  it('keeps what a cancelled agent wrote after an overlapping call ended', async () => {
    const dir = repository();
    const run = runIn(dir);
    const [cancelled, other] = await Promise.all([run.start(), run.start()]);
    cancelled.cancel();
    await other.end();
    write(dir, { late: '1' });
    expect(await run.edit({})).toEqual([['late'], 'session_end']);
  });

  it('starts no agent for a call that is cancelled during the snapshot, and leaves no temporary file', async () => {
    const [run, tmp, started] = [runIn(repository()), folder(), jest.fn()];
    await withEnv({ TMPDIR: tmp }, async () => {
      await run.edit({ a: '1' });
      const call = run.begin({ started });
      await Promise.resolve();
      call.cancel();
      await run.close();
    });
    expect(started).not.toHaveBeenCalled();
    expect(readdirSync(tmp)).toEqual([]);
  });

  it.each([
    ['has applied', repository, { a: '1' }],
    ['has not applied', repository, {}],
    ['has applied outside git', folder, { a: '1' }],
  ])('reports once a patch that the runner reports and %s', async (_, make, files) => {
    const remote = repository();
    const patch = await patchOf(remote, () => write(remote, { a: '1' }));
    const dir = make();
    const call = await runIn(dir).start();
    write(dir, files);
    call.agent.next({ kind: 'changes', patch });
    expect(await call.end()).toEqual([['a'], 'session_end']);
  });

  it("watches the run's directory for a call inside it, and else the call's", async () => {
    const top = repository({ 'run/sub/keep': '', 'run2/keep': '' });
    const run = runIn(join(top, 'run'));
    const files = { a: '1', '../b': '1' };
    expect(await run.edit(files, { cwd: join(top, 'run/sub') })).toEqual([['b', 'sub/a'], 'session_end']);
    expect(await run.edit(files, { cwd: join(top, 'run2') })).toEqual([['a'], 'session_end']);
  });

  it('never captures an excluded file, tracked or not, even when named through a link', async () => {
    const dir = repository({ 'old.jsonl': '' });
    const link = join(folder(), 'link');
    symlinkSync(dir, link);
    const run = runIn(link, { exclude: [join(link, 'old.jsonl'), join(link, 'new/é.jsonl')] });
    expect(await run.edit({ a: '1', 'old.jsonl': '1', 'new/é.jsonl': '1' })).toEqual([['a'], 'session_end']);
  });

  it('says once that ignored files are not captured, when there are any but its own', async () => {
    const run = runIn(repository({ '.gitignore': 'dist\n' }));
    await run.edit({ '.harness/runs/.gitignore': '*', '.harness/runs/1/journal': '' });
    expect(run.said).toEqual([]);
    await run.edit({ 'dist/a': '1' });
    await run.edit({ 'dist/b': '1' });
    expect(run.said).toEqual(['Changes to ignored files are not captured.']);
  });

  it.each([
    ['not in a git repository', () => folder(), {}],
    ['git ignores that folder', () => join(repository({ '.gitignore': 'a/', 'a/b/c': '' }), 'a/b'), {}],
    ['git is not installed', () => repository(), { PATH: '/nowhere' }],
  ])('goes on, and says once: %s', async (why, make, env) => {
    const run = runIn(make());
    await withEnv(env, async () => {
      expect(await run.edit({ a: '1' })).toEqual(['session_end']);
      expect(await run.edit({ a: '2' })).toEqual(['session_end']);
    });
    expect(run.said).toEqual([expect.stringContaining(why)]);
  });

  it("keeps a call's result when git fails after it, and says so", async () => {
    const dir = repository();
    const run = runIn(dir);
    const call = await run.start();
    rmSync(dir, { recursive: true });
    expect(await call.end()).toEqual(['session_end']);
    expect(run.said).toEqual([expect.stringContaining('not captured')]);
  });
});
