import { Agent, CodingAgent, Monologue, wrapAgent } from '@openharness/sdk';
import { concat, concatMap, delay, from, merge, NEVER, of, throwError, timeout, toArray } from 'rxjs';
import {
  Asker,
  end,
  inVirtualTime,
  narratives,
  only,
  outcomeOf,
  reads,
  replying,
  scripted,
} from '../agents/scripted';

const reading = () => scripted(({ prompt }) => of(reads(prompt), end(`Saw ${prompt}`)));

class Reader extends Agent {
  @Monologue()
  async read(file) {
    await Promise.resolve();
    return this.ask(file);
  }

  @Monologue()
  read$(...files) {
    return from(files).pipe(concatMap((file) => this.ask$(file)));
  }

  @Monologue()
  started$(file) {
    return concat(from(this.ask(file)), of('more'));
  }

  @Monologue()
  refuse$() {
    throw new Error('No file');
  }
}

const run = (body, options) => outcomeOf(body, { agents: { reader: Reader }, runner: reading(), ...options });

describe('@Monologue', () => {
  it.each([
    ['promise', (reader) => reader.read('a.ts')],
    ['Observable', (reader) => reader.read$('a.ts')],
  ])('tells the calls of a method that returns a %s, before the task closes', async (_, read) => {
    const narrator = scripted(() => of(end('I read a.ts.')).pipe(delay(1)));
    const { result, events } = await run(({ agents, task }) => task('T1', () => read(agents.reader)), {
      narrator,
    });
    expect(result).toBe('Saw a.ts');
    expect(events.slice(-3, -1)).toMatchObject([
      { topic: 'agent:narrative', agent: 'Reader', text: 'I read a.ts.', metadata: { taskId: 'T1' } },
      { topic: 'task:complete' },
    ]);
  });

  it('keeps an Observable cold, passes on every value, and tells each subscription', async () => {
    const runner = reading();
    const { result, events } = await run(
      ({ agents }) => {
        agents.reader.read$('never');
        const read$ = agents.reader.read$('a', 'b');
        return concat(read$, read$).pipe(toArray());
      },
      { runner },
    );
    expect(result).toEqual(['Saw a', 'Saw b', 'Saw a', 'Saw b']);
    expect(runner.requests).toHaveLength(4);
    expect(narratives(events)).toHaveLength(8);
  });

  it('tells an Observable whose call began before anyone subscribed', async () => {
    const runner = scripted(() => of(end('Seen')).pipe(delay(1)));
    const { result, events } = await run(({ agents }) => agents.reader.started$('a').pipe(toArray()), {
      runner,
    });
    expect(result).toEqual(['Seen', 'more']);
    expect(narratives(events)).toEqual(["I'm done: Seen"]);
  });

  it('lets a method throw as it would undecorated', async () => {
    const { error } = await run(({ agents }) => agents.reader.refuse$().pipe(toArray()));
    expect(error.message).toBe('No file');
  });

  it('works on a plain class, for the agents that it uses', async () => {
    class Plain {
      private readonly asker = new Asker();

      @Monologue()
      execute(file) {
        return this.asker.ask(file);
      }
    }
    const told = [];
    await wrapAgent(Plain, { runner: reading() })
      .on('narrative', ({ text }) => told.push(text))
      .run('a.ts');
    expect(told).toEqual(["I'm reading a.ts", "I'm done: Saw a.ts"]);
  });

  it('leaves a method alone outside a run, and tells its Observable inside one', async () => {
    class Plain {
      @Monologue()
      async double(n) {
        return n * 2;
      }
    }
    expect(await new Plain().double(2)).toBe(4);
    const read$ = new Reader().read$('a');
    expect(narratives((await run(() => read$)).events)).toEqual(["I'm reading a", "I'm done: Saw a"]);
  });

  it('keeps nested agents apart, and tells nothing twice', async () => {
    class Lead extends Agent {
      private readonly reader = new Reader();

      @Monologue()
      async execute() {
        await this.ask('outer-1');
        await this.reader.read('inner');
        return this.ask('outer-2');
      }
    }
    const narrator = scripted(({ prompt }) => [...new Set(prompt.match(/inner|outer-\d/g))].join(' '));
    const { events } = await run(({ agents }) => agents.lead.execute(), { agents: { lead: Lead }, narrator });
    expect(only(events, 'agent:narrative').map(({ agent, text }) => `${agent}: ${text}`)).toEqual([
      'Reader: inner',
      'Lead: outer-1 outer-2',
    ]);
  });

  it('keeps parallel calls of one agent apart', () => {
    const runner = scripted(({ prompt }) => concat(of(reads(prompt)), of(end('Done')).pipe(delay(5))));
    const narrator = scripted(({ prompt }) => prompt.match(/\w\.ts/g).join(' '));
    const { events } = inVirtualTime(
      ({ agents: { reader }, task }) =>
        merge(reader.read$('a.ts').pipe(task('A')), reader.read$('b.ts').pipe(task('B'))),
      { agents: { reader: Reader }, runner, narrator },
    );
    expect(only(events, 'agent:narrative')).toMatchObject([
      { text: 'a.ts', metadata: { taskId: 'A' } },
      { text: 'b.ts', metadata: { taskId: 'B' } },
    ]);
  });

  it("labels narratives with the call's session id", async () => {
    const { events } = await run(({ agents }) => agents.coder.execute('Fix', 'mine'), {
      agents: { coder: CodingAgent },
      runner: replying('Fixed'),
    });
    expect(only(events, 'agent:narrative')).toMatchObject([{ metadata: { sessionId: 'mine' } }]);
  });

  it('tells what happened before a failure, and keeps the original error', async () => {
    const failure = new Error('Offline');
    const runner = () =>
      concat(
        of(reads('a')),
        throwError(() => failure),
      );
    const { error, events } = await run(({ agents }) => agents.reader.read('a'), {
      runner,
      narrator: () => NEVER,
    });
    expect(error).toBe(failure);
    expect(narratives(events)).toEqual(["I'm reading a"]);
  });

  it('stops the narrator with the work', () => {
    const runner = () => concat(from(['a', 'b', 'c', 'd'].map(reads)), NEVER);
    const narrator = scripted(() => NEVER);
    const { events } = inVirtualTime(({ agents }) => agents.reader.read$('a').pipe(timeout(10)), {
      agents: { reader: Reader },
      runner,
      narrator,
    });
    expect(narrator.requests[0].signal.aborted).toBe(true);
    expect(only(events, 'agent:session_end')).toMatchObject([{ cancelled: true }, { cancelled: true }]);
  });

  it.each([{ narrator: 'off' }, { events: { onNarrative: false } }])('is silent with %j', async (options) => {
    const runner = Object.assign(reading(), { narratorModel: 'small' });
    const { result, events } = await run(({ agents }) => agents.reader.read('a'), { runner, ...options });
    expect([result, narratives(events), runner.requests.length]).toEqual(['Saw a', [], 1]);
  });

  it("narrates by the runner's small model where it has one, with no access at all", async () => {
    const runner = Object.assign(replying('Done', 'I did it.'), { narratorModel: 'small' });
    const { events } = await run(({ agents }) => agents.reader.read('a'), {
      runner,
      model: 'large',
      allowAll: true,
    });
    expect(runner.requests[1]).toMatchObject({ agent: 'Narrator', access: 'none', model: 'small' });
    expect(narratives(events)).toEqual(['I did it.']);
  });
});
