import { EventEmitter } from 'node:events';
import { Agent, defineHarness, inject, injectable } from '@openharness/sdk';
import { Echo, echoRunner, ran } from './runs';

const harnessWith = (agents, overrides?, run = (context) => context.agents) =>
  defineHarness({ agents, overrides, runner: echoRunner, run }).create();
const made = async (...args) => (await harnessWith(...args).run()).result;
const unresolved = (pattern) =>
  expect.objectContaining({ code: 'UNRESOLVED_DEPENDENCY', message: expect.stringMatching(pattern) });

class Store {}

@injectable()
class Lead extends Agent {
  constructor(
    @inject(Echo) readonly echo,
    @inject(Store) readonly store,
  ) {
    super();
  }
}

describe('agents', () => {
  it('can be plain classes, with or without defaults', async () => {
    class Plain {
      constructor(readonly limit = 3) {}
    }
    expect(await made({ plain: Plain })).toEqual({ plain: { limit: 3 } });
    expect((await made({ plain: Plain, lead: Lead })).plain).toEqual({ limit: 3 });
  });

  it.each([{}, { lead: Lead }])('can extend a class whose arguments are optional', async (others) => {
    class Loud extends EventEmitter {}
    expect((await made({ loud: Loud, ...others })).loud).toBeInstanceOf(Loud);
  });

  it('get what they inject, ready to call the runner', async () => {
    expect(await made({ lead: Lead }, {}, ({ agents }) => agents.lead.echo.ask('hi'))).toBe('hi');
  });

  it('get an injected property', async () => {
    class Keeper {
      @inject(Store) store;
    }
    class Heir extends Keeper {}
    expect((await made({ keeper: Keeper })).keeper.store).toBeInstanceOf(Store);
    expect((await made({ heir: Heir })).heir.store).toBeInstanceOf(Store);
  });

  it('inherit an injected constructor, over generations and in every run', async () => {
    class Child extends Lead {}
    class Grandchild extends Child {}
    for (const type of [Grandchild, Child, Grandchild]) {
      expect((await made({ it: type })).it).toMatchObject({
        echo: expect.any(Echo),
        store: expect.any(Store),
      });
    }
  });

  it('get a dependency that itself inherits an injected constructor', async () => {
    class Deputy extends Lead {}
    class Boss {
      constructor(@inject(Deputy) readonly deputy) {}
    }
    expect((await made({ boss: Boss })).boss.deputy.store).toBeInstanceOf(Store);
  });

  it('can replace an injected constructor with their own', async () => {
    class Own extends Lead {
      constructor(@inject(Store) store) {
        super('mine', store);
      }
    }
    expect((await made({ own: Own })).own).toMatchObject({ echo: 'mine', store: expect.any(Store) });
  });

  it.each([{}, { lead: Lead }])('exist once in a run, and anew in the next', async (others) => {
    const agents = { a: Echo, b: Echo, ...others };
    const [first, second] = [await made(agents), await made(agents)];
    expect(first.a).toBe(first.b);
    expect(first.a).not.toBe(second.a);
  });

  it('share their dependencies within a run only', async () => {
    const agents = { lead: Lead, echo: Echo };
    const [first, second] = [await made(agents), await made(agents)];
    expect(first.lead.echo).toBe(first.echo);
    expect(first.lead.store).not.toBe(second.lead.store);
  });

  it('must be classes', () =>
    expect(() => harnessWith({ echo: new Echo() })).toThrow(/"echo" is not a class.*overrides/));

  it('cannot call a model before the run has started', async () => {
    class Eager extends Agent {
      early = this.ask('too soon');
    }
    const { result, events } = await harnessWith({ eager: Eager }).run();
    await expect(result.eager.early).rejects.toMatchObject({ code: 'INVALID_USAGE' });
    expect(events.map(({ seq }) => seq)).toEqual([0, 1]);
  });
});

describe('overrides', () => {
  const standIn = { ask: async () => 'stood in' };

  it('stand in for an agent, also where it is injected', async () => {
    const { echo, lead } = await made({ lead: Lead, echo: Echo }, { echo: standIn });
    expect(echo).toBe(standIn);
    expect(lead.echo).toBe(standIn);
  });

  it.each([{}, { lead: Lead }])('leave another key of the same class alone', async (others) => {
    const { a, b } = await made({ a: Echo, b: Echo, ...others }, { a: standIn });
    expect([a, b]).toEqual([standIn, expect.any(Echo)]);
  });

  it('can be a real agent, which serves whichever run calls it', async () => {
    const overrides = { echo: new Echo() };
    for (const prompt of ['one', 'two']) {
      expect((await ran(({ agents }) => agents.echo.ask(prompt), { overrides })).result).toBe(prompt);
    }
  });

  it('must name an agent', () => {
    expect(() => harnessWith({ echo: Echo }, { ecko: standIn })).toThrow(/"ecko".*The agents are: echo/);
    expect(() => harnessWith({}, { echo: standIn })).toThrow('The agents are: none');
  });
});

describe('a dependency that cannot be resolved', () => {
  class Needy {
    constructor(@inject('Database') readonly db) {}
  }
  class Unmarked {
    constructor(readonly database) {}
  }
  class HalfMarked {
    constructor(
      readonly database,
      @inject(Store) readonly store,
    ) {}
  }
  class LastUnmarked {
    constructor(
      @inject(Store) readonly store,
      readonly database,
    ) {}
  }
  class Indirect {
    constructor(@inject(Needy) readonly needy) {}
  }
  class IndirectUnmarked {
    constructor(@inject(Unmarked) readonly unmarked) {}
  }

  it('is named when it is a class that cannot be made', () =>
    expect(() => harnessWith({ worker: IndirectUnmarked })).toThrow(unresolved(/"worker".*"Unmarked"/)));

  it.each([Needy, Unmarked, HalfMarked, LastUnmarked, Indirect])('is named with its agent: %p', (type) =>
    expect(() => harnessWith({ worker: type })).toThrow(
      unresolved(new RegExp(`"worker" \\(${type.name}\\).*[dD]atabase`)),
    ),
  );

  it('does not matter once the agent is overridden', async () =>
    expect(await made({ worker: Needy }, { worker: { db: 1 } })).toEqual({ worker: { db: 1 } }));

  it('keeps the error of a constructor as its cause', () => {
    const cause = new Error('No token.');
    class Broken {
      constructor() {
        throw cause;
      }
    }
    expect(() => harnessWith({ broken: Broken })).toThrow(expect.objectContaining({ cause }));
  });
});
