import { Agent, CodingAgent, defineHarness, Monologue } from '@openharness/sdk';
import { concat, concatMap, delay, EMPTY, from, NEVER, of, throwError, timeout } from 'rxjs';
import { TestScheduler } from 'rxjs/testing';
import { end, inVirtualTime, narratives, only, reads, replying, said, scripted } from '../agents/scripted';

const files = (count) => Array.from({ length: count }, (_, index) => reads(`f${index + 1}`));
const slowly = (ms) => scripted((_, index) => of(end(`Told ${index + 1}`)).pipe(delay(ms)));

/** Narrates a call that emits an event every 10 ms or `gapMs`, and then its end. */
function tell(work, narrator, options?, gapMs = 10) {
  class Worker extends Agent {
    @Monologue(options)
    work$() {
      return this.ask$('Work');
    }
  }
  const runner = () => from([...work, end('Done')]).pipe(concatMap((event) => of(event).pipe(delay(gapMs))));
  const outcome = inVirtualTime(({ agents }) => agents.worker.work$(), {
    agents: { worker: Worker },
    runner,
    narrator,
  });
  return {
    ...outcome,
    told: narratives(outcome.events),
    batches: narrator.requests.map(({ prompt }) => prompt.match(/\bf\d+|Done/g).join(' ')),
    endedAt: outcome.events.at(-1).timestamp.getTime(),
  };
}

describe('model narration', () => {
  it('speaks after minBufferSize events, and at the end', () => {
    const { batches, told } = tell(files(6), slowly(1), { minBufferSize: 3 });
    expect(batches).toEqual(['f1 f2 f3', 'f4 f5 f6', 'Done']);
    expect(told).toEqual(['Told 1', 'Told 2', 'Told 3']);
  });

  it('by default speaks soon, then every 15 seconds without waiting for a next event, and at the end', () => {
    const { events, batches } = tell(files(12), slowly(1), undefined, 2000);
    const asked = only(events, 'agent:session_start').filter(({ agent }) => agent === 'Narrator');
    expect(asked.map(({ timestamp }) => +timestamp)).toEqual([8000, 23_000, 26_000]);
    expect(batches).toEqual(['f1 f2 f3 f4', 'f5 f6 f7 f8 f9 f10 f11', 'f12 Done']);
  });

  it('leaves no timer behind when the work is stopped', () => {
    const scheduler = new TestScheduler(() => undefined);
    const Stopped = defineHarness({
      agents: { coder: CodingAgent },
      run: ({ agents }) => agents.coder.execute$('Fix').pipe(timeout({ first: 50, with: () => of(0) })),
    });
    const [runner, narrator] = [() => concat(files(4), NEVER), slowly(1)];
    scheduler.run(() => Stopped.stream(undefined, { runner, narrator }).subscribe());
    expect([narrator.requests.length, scheduler.now()]).toEqual([1, 50]);
  });

  it('has one narration in flight, and gathers what comes meanwhile', () => {
    const { batches, events } = tell(files(5), slowly(35), { minBufferSize: 1 });
    expect(batches).toEqual(['f1', 'f2 f3 f4', 'f5 Done']);
    expect(events.filter(({ agent }) => agent === 'Narrator').map(({ kind }) => kind)).toEqual(
      Array(3).fill(['session_start', 'session_end']).flat(),
    );
  });

  it('keeps only the latest maxBufferSize events', () => {
    const { batches } = tell(files(9), slowly(1000), { minBufferSize: 1, maxBufferSize: 3 });
    expect(batches).toEqual(['f1', 'f8 f9 Done']);
  });

  it('speaks at a maxBufferSize that is below the default minimum', () => {
    expect(tell(files(3), slowly(1), { maxBufferSize: 2 }).batches).toEqual(['f1 f2', 'f3 Done']);
  });

  it.each([
    [0, null],
    [2, ['Told 2', 'Told 3']],
  ])('shows the narrator its last %i narratives', (historySize, shown) => {
    const narrator = slowly(1);
    tell(files(3), narrator, { minBufferSize: 1, historySize });
    expect(narrator.requests[3].prompt.match(/Told \d/g)).toEqual(shown);
  });

  it.each(['...', ' "..."\n', '…', ''])('takes %j for nothing to say yet, and keeps the events', (reply) => {
    const { batches, told } = tell(files(3), replying(reply, 'Now I know.'), { minBufferSize: 2 });
    expect(batches).toEqual(['f1 f2', 'f1 f2 f3 Done']);
    expect(told).toEqual(['Now I know.']);
  });

  it('ends when the narrator never has anything to say', () => {
    expect(tell(files(1), replying('...'))).toMatchObject({ result: 'Done', told: [], endedAt: 20 });
  });

  it('uses the given model and system prompt', () => {
    const narrator = slowly(1);
    tell([], narrator, { model: 'tiny', systemPrompt: 'Be a pirate.' });
    expect(narrator.requests).toMatchObject([{ model: 'tiny', systemPrompt: 'Be a pirate.' }]);
  });

  it('shows the narrator each kind of event in short, and keeps its reply to one line', () => {
    const narrator = replying(`I\nam ${'very '.repeat(1000)}`);
    const work = [
      { kind: 'thinking', text: 'Hmm' },
      said('x'.repeat(100_000)),
      { kind: 'tool_progress', id: '1', text: 'Spinner' },
      { kind: 'tool_result', id: '1', output: 'Fine', isError: false },
      { kind: 'tool_result', id: '2', output: 'Denied', isError: true },
    ];
    const { told } = tell(work, narrator, { minBufferSize: 10 });
    const [{ prompt }] = narrator.requests;
    expect(prompt).toMatch(/Hmm\n.*x…\n.*gave: Fine\n.*failed: Denied\n.*Done/);
    expect(prompt.length).toBeLessThan(1000);
    expect(told).toEqual([expect.stringMatching(/^I am .{300,400}…$/)]);
  });

  it.each([
    ['fails', () => throwError(() => new Error('Overloaded'))],
    ['throws', () => JSON.parse('{')],
    ['ends with no result', () => EMPTY],
    ['ends with no text', () => of({ kind: 'session_end' })],
  ])('gives way to plain words when the narrator %s', (_, answer) => {
    const { result, told, batches } = tell(files(2), scripted(answer), { minBufferSize: 1 });
    expect(result).toBe('Done');
    expect(told).toEqual(["I'm reading f1", "I'm reading f2", "I'm done: Done"]);
    expect(batches).toEqual(['f1']);
  });

  it('waits four seconds for a narrator that hangs, then stops it and uses plain words', () => {
    const narrator = scripted(() => NEVER);
    const { result, told, endedAt, events } = tell(files(1), narrator, { minBufferSize: 1 });
    expect([result, endedAt]).toEqual(['Done', 4020]);
    expect(told).toEqual(["I'm reading f1", "I'm done: Done"]);
    expect(only(events, 'agent:session_end').at(-1)).toMatchObject({ agent: 'Narrator', cancelled: true });
  });

  it('waits no longer than that for two slow narrations together', () => {
    const { told, endedAt } = tell(files(1), slowly(3000), { minBufferSize: 1 });
    expect([told, endedAt]).toEqual([['Told 1', "I'm done: Done"], 4020]);
  });
});
