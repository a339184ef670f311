import { appendFileSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Agent, CodingAgent, defineHarness, HarnessError, Monologue, ReviewAgent } from '@openharness/sdk';
import {
  catchError,
  concat,
  concatMap,
  defer,
  delay,
  from,
  merge,
  mergeMap,
  NEVER,
  of,
  range,
  ReplaySubject,
  retry,
  tap,
  throwError,
  timeout,
  timer,
} from 'rxjs';
import { status } from '../../src/scope/publish';
import { end, inVirtualTime, narratives, only, reads, replying, scripted } from '../agents/scripted';
import { folder, repository, write } from '../support/folders';
import { contents, copyOf, sh } from '../git/files';
import { byTask, newFile, recorded } from './recordings';

const agents = { coder: CodingAgent, reviewer: ReviewAgent };
const paced = (...events) => from(events).pipe(concatMap((event) => of(event).pipe(delay(1))));
const narrator = (ms) => scripted((_, index) => of(end(`Told ${index}`)).pipe(delay(ms)));

describe('replay', () => {
  const runner = ({ agent, taskId }) =>
    paced(...[...'abcdefghi'].map(reads), end(agent === 'Coder' ? `Did ${taskId}` : '{"passed":true}'));
  const codeAndReview = ({ agents: { coder, reviewer }, task, phase }) =>
    from(['T1', 'T2', 'T3']).pipe(
      mergeMap(
        (id) =>
          coder.execute$(`Do ${id}`, `session-${id}`).pipe(
            concatMap(({ summary }) => reviewer.review$(`Do ${id}`, summary)),
            task(id),
          ),
        2,
      ),
      phase('Work'),
    );

  it.each([
    ['plain narration', 'plain'],
    ['a narrator that answers at once', replying('Told')],
    ['a quick narrator', narrator(2)],
    ['a slow narrator', narrator(25)],
    ['a narrator that fails', () => timer(3).pipe(concatMap(() => throwError(() => new Error('Busy'))))],
  ])('gives each parallel task the same events with %s, and touches no promise', async (_, narrator) => {
    const { live, replay } = await recorded(codeAndReview, { agents, runner, narrator, cwd: repository() });
    expect(narratives(live.events).length).toBeGreaterThanOrEqual(6);
    expect(byTask(await replay())).toEqual(byTask(live));
    expect(byTask(await replay({}, codeAndReview, inVirtualTime))).toEqual(byTask(live));
  });

  it('repeats a narrator that hung, without the wait', async () => {
    const review = ({ agents, task }) => agents.reviewer.review$('Go').pipe(task('T1'));
    const { live, replay } = await recorded(review, { agents, runner, narrator: () => NEVER });
    const again = await replay({}, review, inVirtualTime);
    expect(byTask(again)).toEqual(byTask(live));
    expect(again.events.at(-1).timestamp.getTime()).toBe(0);
  });

  it('repeats all the narration of a method that makes several calls', async () => {
    class Twice extends Agent {
      @Monologue({ minBufferSize: 1 })
      async execute() {
        return [await this.ask('One'), await this.ask('Two')];
      }
    }
    const { live, replay } = await recorded(({ agents }) => agents.twice.execute(), {
      agents: { twice: Twice },
      runner,
      narrator: narrator(5),
    });
    expect(narratives((await replay()).events)).toEqual(narratives(live.events));
  });

  it('gives the same events to many tasks that queue behind a slow one', async () => {
    const many = ({ agents, task }) =>
      range(1, 120).pipe(
        concatMap((n) =>
          agents.reviewer.review$(`Do ${n}`).pipe(task(`T${n}`), n === 1 ? delay(1) : (same$) => same$),
        ),
      );
    const { live, replay } = await recorded(many, {
      agents,
      runner: () => paced(reads('a'), end('{"passed":true}')),
      narrator: narrator(0),
    });
    expect(byTask(await replay())).toEqual(byTask(live));
  });

  it("closes the Narrator's session when the replay is aborted in it", async () => {
    const review = ({ agents }) => agents.reviewer.review$('Go');
    const { replay } = await recorded(review, { agents, runner, narrator: narrator(2) });
    const stop = new AbortController();
    const { error, events } = await replay({}, review, async (run, options) => {
      const harness = defineHarness({ ...options, run, signal: stop.signal }).create();
      const events = [];
      harness.on('agent', (event) => (events.push(event), event.agent === 'Narrator' && stop.abort()));
      return { events, error: await harness.run().catch((thrown) => thrown) };
    });
    expect(error.code).toBe('ABORTED');
    expect(only(events, 'agent:session_end')).toMatchObject([{ cancelled: true }, { cancelled: true }]);
    expect(events.filter(({ agent }) => agent === 'Narrator')).toHaveLength(2);
  });

  it('repeats what the runner said of a call', async () => {
    const waiting = () => defer(() => (status('It waits.', { until: new Date(5) }), of(end('Done'))));
    const { live, replay } = await recorded(({ agents, task }) => agents.asker.ask$('Go').pipe(task('T1')), {
      runner: waiting,
    });
    expect(only(live.events, 'harness:status')).toHaveLength(1);
    expect(byTask(await replay())).toEqual(byTask(live));
  });

  it('leaves narration out when it is off', async () => {
    const { replay } = await recorded(({ agents }) => agents.reviewer.review('Go'), {
      agents,
      runner,
      narrator: narrator(0),
    });
    const { result, events } = await replay({ narrator: 'off' });
    expect([result.passed, narratives(events)]).toEqual([true, []]);
    expect(only(events, 'agent:session_start')).toHaveLength(1);
  });

  it('finds parallel calls of one scope that start in another order', async () => {
    const asking =
      (...prompts) =>
      ({ agents }) =>
        Promise.all(prompts.map((prompt) => agents.asker.ask(prompt)));
    const { replay } = await recorded(asking('a', 'b'), { runner: scripted(({ prompt }) => `Re ${prompt}`) });
    expect((await replay({}, asking('b', 'a'))).result).toEqual(['Re b', 'Re a']);
  });

  it('repeats a reply that had to be asked for again', async () => {
    const { replay } = await recorded(({ agents }) => agents.reviewer.review('Go'), {
      agents,
      runner: replying('Hmm', '{"passed":false,"feedback":"No"}'),
    });
    expect((await replay()).result).toEqual({ passed: false, feedback: 'No' });
  });

  it.each([
    new HarnessError('AGENT_RATE_LIMITED', 'Wait', {
      until: new Date(5),
      usage: { inputTokens: 1, outputTokens: 2 },
    }),
    Object.assign(new TypeError('Offline'), { code: 'ENETDOWN' }),
  ])('repeats a call that failed with a $name', async (failure) => {
    const { live, replay } = await recorded(
      ({ agents, task }) => agents.reviewer.review$('Go').pipe(task('T1')),
      {
        agents,
        narrator: narrator(50),
        runner: () =>
          concat(
            from([...'abcde'].map(reads)),
            throwError(() => failure),
          ),
      },
    );
    const again = await replay();
    expect(again.error).toMatchObject({ ...failure, name: failure.name, message: failure.message });
    expect(byTask(again)).toEqual(byTask(live));
  });

  it('fails a cancelled call at once, so that its retry follows', async () => {
    const patient = ({ agents }) => agents.asker.ask$('Go').pipe(timeout(5), retry(1));
    const { replay } = await recorded(patient, { runner: replying(NEVER, 'Done') });
    const { result, events } = await replay({}, patient, inVirtualTime);
    expect([result, events.at(-1).timestamp.getTime()]).toEqual(['Done', 0]);
    expect(only(events, 'agent:session_end')[0].error.code).toBe('CANCELLED');
  });

  it('can itself be recorded and replayed', async () => {
    const { live, replay } = await recorded(codeAndReview, { agents, runner, cwd: repository() });
    const second = newFile();
    await replay({ record: second });
    expect(byTask(await replay({ recording: second }))).toEqual(byTask(live));
  });
});

describe('replay, when the workflow has changed', () => {
  const asking =
    (prompt) =>
    ({ agents, task }) =>
      task('T1', () => agents.asker.ask(prompt));
  const record = () => recorded(asking('One\nTwo'), { runner: replying('Done') });

  it.each([
    ['One\nToo', /"T1\/Asker" has changed.*Line 2 differs:\n.*recorded: Two\n.*now: +Too/],
    ['One', /Line 2 differs:\n.*recorded: Two\n.*now: +\(nothing\)/],
    ['One\nTwo\nThree', /Line 3 differs:\n.*recorded: \(nothing\)\n.*now: +Three/],
  ])('shows the first line that differs in %j', async (prompt, message) => {
    const { error } = await (await record()).replay({}, asking(prompt));
    expect(error).toMatchObject({ code: 'REPLAY_MISMATCH', message: expect.stringMatching(message) });
  });

  it('takes CRLF in the input for no change', async () => {
    expect((await (await record()).replay({}, asking('One\r\nTwo'))).result).toBe('Done');
  });

  it('names a call that was never recorded', async () => {
    const { error } = await (await record()).replay({}, ({ agents }) => agents.asker.ask('One\nTwo'));
    expect(error).toMatchObject({ code: 'REPLAY_CALL_MISSING', message: expect.stringContaining('"Asker"') });
  });

  it("compares the caller's input, not the template around it", async () => {
    const coding =
      (text) =>
      ({ agents }) =>
        agents.coder.execute(text);
    const { file, replay } = await recorded(coding('Fix it'), {
      agents,
      runner: replying('Done'),
      cwd: folder(),
    });
    const text = readFileSync(file, 'utf8');
    expect(text).toContain('Do this task');
    writeFileSync(file, text.replaceAll('Do this task', 'An older template'));
    expect((await replay()).result.summary).toBe('Done');
    expect((await replay({}, coding('Break it'))).error.message).toMatch(
      /recorded: Fix it\n.*now: +Break it/,
    );
  });
});

describe('replay of file changes', () => {
  const START = { 'keep.txt': 'one\r\ntwo\r\n', 'gone.txt': 'x', 'sub/log.txt': '' };
  /** Each prompt is a shell script, which the agent runs. */
  const runner = scripted(({ cwd, prompt }) => (sh(cwd, prompt), 'Done'));
  const edit$ = ({ agents, task }, id, script, options?) =>
    agents.asker.ask$(script, { access: 'edit' }).pipe(task(id, options));

  async function recordIn(run, options = {}) {
    const cwd = repository(START);
    const fresh = copyOf(cwd);
    const recording = await recorded(run, { runner, cwd, ...options });
    expect(contents(cwd)).not.toEqual(contents(fresh));
    return { cwd, fresh, ...recording };
  }

  it('leaves byte-identical files in a fresh copy', async () => {
    const { cwd, fresh, live, replay } = await recordIn((context) =>
      concat(
        edit$(
          context,
          'T1',
          String.raw`printf 'caf\351\r\n' >> keep.txt; rm gone.txt; printf '\0\377' > b.bin`,
        ),
        edit$(context, 'T2', 'echo hi > "é x.sh"; chmod +x "é x.sh"; ln -s keep.txt link; mv b.bin c.bin'),
        edit$(context, 'T3', 'printf end >> log.txt', { cwd: 'sub' }),
      ),
    );
    expect(byTask(await replay({ cwd: fresh }))).toEqual(byTask(live));
    expect(contents(fresh)).toEqual(contents(cwd));
  });

  /** `Slow` starts first and ends last, so the patch of `Quick` holds what both had written by then. */
  function overlapping(slowEnds) {
    const [slowWrote$, quickDone$] = [new ReplaySubject(), new ReplaySubject()];
    const log = (cwd, line) => appendFileSync(join(cwd, 'keep.txt'), line);
    const runner = scripted(({ cwd, taskId }) => {
      if (taskId === 'Quick') return slowWrote$.pipe(concatMap(() => (log(cwd, 'quick\n'), of(end('Done')))));
      log(cwd, 'slow\n');
      slowWrote$.next(0);
      return quickDone$.pipe(concatMap(() => (log(cwd, slowEnds), of(end('Done')))));
    });
    const quick$ = (context) => edit$(context, 'Quick', '').pipe(tap(() => quickDone$.next(0)));
    return recordIn((context) => merge(edit$(context, 'Slow', ''), quick$(context)), { runner });
  }

  it('applies the patches of overlapping calls in recorded order', async () => {
    const { cwd, fresh, live, replay } = await overlapping('slow again\n');
    expect(byTask(await replay({ cwd: fresh }))).toEqual(byTask(live));
    expect(contents(fresh)).toEqual(contents(cwd));
  });

  it("has a call's edits on disk when it ends, also when another call's patch holds them", async () => {
    const { fresh, replay } = await overlapping('');
    await replay({ cwd: fresh }, (context) => edit$(context, 'Slow', ''));
    expect(contents(fresh)['keep.txt']).toContain('slow');
  });

  it('repeats the edits of calls that failed or were cancelled', async () => {
    const stop = new AbortController();
    const runner = scripted(({ cwd }, index) => {
      write(cwd, { [`attempt-${index}`]: 'x' });
      if (index === 1) setImmediate(() => stop.abort());
      return [throwError(() => new Error('Offline')), NEVER, 'Done'][index];
    });
    const attempts = (signal) => (context) =>
      context.agents.asker.ask$('Go', { access: 'edit', signal }).pipe(
        retry(1),
        catchError(() => edit$(context, 'T1', 'Go')),
      );
    const { cwd, fresh, replay } = await recordIn(attempts(stop.signal), { runner });
    expect((await replay({ cwd: fresh }, attempts(undefined))).result).toBe('Done');
    expect(contents(fresh)).toEqual(contents(cwd));
  });

  it('edits nothing and touches no promise when no cwd is given', async () => {
    const run = (context) => edit$(context, 'T1', 'echo hi > made-by-a-replay');
    const { live, replay } = await recordIn(run);
    expect(byTask(await replay({}, run, inVirtualTime))).toEqual(byTask(live));
    expect(existsSync('made-by-a-replay')).toBe(false);
  });

  it("edits a folder outside the run's where the workflow now says", async () => {
    const [then, now] = [repository(), folder()];
    const editing = (cwd) => (context) => edit$(context, 'T1', 'echo hi > new', { cwd });
    const { replay } = await recorded(editing(then), { runner, cwd: repository() });
    await replay({ cwd: folder() }, editing(now));
    expect(contents(now)).toEqual({ new: 'file hi\n' });
  });

  it('fails, and loses nothing, when a file is not as it was', async () => {
    const { fresh, replay } = await recordIn((context) =>
      edit$(context, 'T1', 'echo x > keep.txt; touch new'),
    );
    write(fresh, { 'keep.txt': 'my own work' });
    const before = contents(fresh);
    expect((await replay({ cwd: fresh })).error.code).toBe('PATCH_FAILED');
    expect(contents(fresh)).toEqual(before);
  });

  it('applies no later patch once one has failed, even if the workflow goes on', async () => {
    const { fresh, replay } = await recordIn((context) =>
      concat(
        edit$(context, 'T1', 'echo x > keep.txt').pipe(catchError(() => of('ignored'))),
        edit$(context, 'T2', 'touch new'),
      ),
    );
    write(fresh, { 'keep.txt': 'my own work' });
    const before = contents(fresh);
    expect((await replay({ cwd: fresh })).error?.code).toBe('PATCH_FAILED');
    expect(contents(fresh)).toEqual(before);
  });
});
