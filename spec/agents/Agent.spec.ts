import { Agent, wrapAgent } from '@openharness/sdk';
import fc from 'fast-check';
import { concat, throwError } from 'rxjs';
import { z } from 'zod';
import { Asker, inVirtualTime, narratives, only, outcomeOf, replying } from './scripted';

const Score = z.object({ score: z.number() });

async function ask(schema, ...replies) {
  const runner = replying(...replies);
  const outcome = await outcomeOf(({ agents }) => agents.asker.ask('Rate it', { schema }), { runner });
  return { ...outcome, requests: runner.requests };
}

describe('Agent', () => {
  it('gives the text of the reply, under the name of its class and with read access', async () => {
    class Greeter extends Agent {
      execute(name) {
        return this.ask(`Greet ${name}`);
      }
    }
    const runner = replying('Hello');
    expect(await wrapAgent(Greeter, { runner }).run('Ada')).toBe('Hello');
    expect(runner.requests).toMatchObject([{ agent: 'Greeter', prompt: 'Greet Ada', access: 'read' }]);
  });

  it('calls the model once for each subscription to ask$, and not before', () => {
    const runner = replying('one', 'two');
    const { result } = inVirtualTime(
      ({ agents }) => {
        agents.asker.ask$('Never subscribed');
        const reply$ = agents.asker.ask$('Count');
        return concat(reply$, reply$);
      },
      { runner },
    );
    expect(result).toBe('two');
    expect(runner.requests.map(({ prompt }) => prompt)).toEqual(['Count', 'Count']);
  });

  it('says where it works when it is used outside a run', async () => {
    await expect(new Asker().ask('Hello')).rejects.toThrow(/only work inside a run.*wrapAgent/);
  });

  it('narrates with no model, unless narration is off', async () => {
    const runner = replying('unused');
    const speak = ({ agents }) => agents.asker.narrate('I am thinking.', 'critical');
    expect(only((await outcomeOf(speak, { runner })).events, 'agent:narrative')).toMatchObject([
      { agent: 'Asker', text: 'I am thinking.', metadata: { importance: 'critical' } },
    ]);
    expect(narratives((await outcomeOf(speak, { runner, narrator: 'off' })).events)).toEqual([]);
    expect(runner.requests).toEqual([]);
  });
});

describe('Agent, with a schema', () => {
  it.each([
    ['bare', '{"score":7}'],
    ['fenced', 'Here:\n```json\n{\n  "score": 7\n}\n```\nThanks.'],
    ['with CRLF and a BOM', '\uFEFF{\r\n\t"score": 7\r\n}\r\n'],
    ['last of several', 'First {"score":1}, but then {"score":7}'],
    ['before one that does not fit', '{"score":7} as in {"name":"x"}'],
    ['after a stray brace and a stray quote', 'See if (x) { and the 5" disk: {"score":7}'],
    ['after an object that never closes', 'It starts with {"name": \n\n{"score":7}'],
    ['on the line of one that never closes', 'It starts with {"name. So: {"score":7}.'],
    ['after code', 'It returns { score: 1 } and { re: /\\d/ }, so: {"score":7}'],
    ['with braces and quotes in a string', '{"note":"a } and \\"{\\"score\\":1}\\" \\\\","score":7}'],
    ['around another that fits', '{"score":7,"earlier":{"score":1}}'],
  ])('finds the object when it is %s', async (_, reply) => {
    const { result, requests } = await ask(Score, reply);
    expect(result).toEqual({ score: 7 });
    expect(requests).toHaveLength(1);
  });

  it('finds any JSON object at the end of any prose', () => {
    const schema = { '~standard': { version: 1, vendor: 'spec', validate: (value) => ({ value }) } };
    const property = fc.property(fc.string(), fc.json({ maxDepth: 4 }), (prose, json) => {
      const runner = replying(`${prose}\n{"value":${json}}`);
      const { result } = inVirtualTime(({ agents }) => agents.asker.ask$('Go', { schema }), { runner });
      expect(result).toEqual({ value: JSON.parse(json) });
    });
    fc.assert(property, { seed: 2, numRuns: 200 });
  });

  it('shows the model the JSON Schema after the system prompt', async () => {
    const runner = replying('{"score":7}');
    await outcomeOf(({ agents }) => agents.asker.ask('Rate', { schema: Score, systemPrompt: 'Be fair.' }), {
      runner,
    });
    expect(runner.requests[0].systemPrompt).toMatch(/^Be fair\.[^]*"score":\{"type":"number"\}/);
  });

  it('gives the output of the schema, also of one that has no JSON Schema', async () => {
    const schema = z.object({ day: z.custom().transform((day) => new Date(day)) });
    expect((await ask(schema, '{"day":0}')).result).toEqual({ day: new Date(0) });
  });

  it('waits for an async schema', async () => {
    const schema = Score.refine(async ({ score }) => score < 10, 'too high');
    const { result, requests } = await ask(schema, '{"score":11}', '{"score":7} not {"score":12}');
    expect(result).toEqual({ score: 7 });
    expect(requests[1].prompt).toContain('too high');
  });

  it('asks once more, with the question, the reply and what was wrong', async () => {
    const { result, requests } = await ask(Score, '{"score":"high"}', '{"score":7}');
    expect(result).toEqual({ score: 7 });
    expect(requests[1].prompt).toMatch(/^Rate it[^]*\{"score":"high"\}[^]*score: .*expected number/);
  });

  it('fails after the second misfit, naming the agent and the fault', async () => {
    const { error, requests } = await ask(Score, 'Seven, I think');
    expect(error).toMatchObject({ name: 'HarnessError', code: 'AGENT_BAD_REPLY' });
    expect(error.message).toMatch(/Asker.*no JSON object.*Seven, I think/);
    expect(requests).toHaveLength(2);
  });

  it('does not ask again when the call itself fails', async () => {
    const failure = new Error('Offline');
    const { error, requests } = await ask(
      Score,
      throwError(() => failure),
    );
    expect(error).toBe(failure);
    expect(requests).toHaveLength(1);
  });

  it('lets no reply change a prototype', async () => {
    const { error } = await ask(Score, '{"__proto__":{"score":7}}');
    expect(error.code).toBe('AGENT_BAD_REPLY');
    expect({}).not.toHaveProperty('score');
  });

  it.each([
    ['prose', 'word '.repeat(1_000_000)],
    ['open braces', '{'.repeat(1_000_000)],
    ['open objects', '{"a":'.repeat(100_000)],
    ['open strings', '{"'.repeat(100_000)],
    ['objects after an open one', `{"a\n${'{} '.repeat(100_000)}`],
    ['blanks after braces', `{${' '.repeat(1000)}`.repeat(1000)],
  ])('reads past a huge run of %s', async (_, noise) => {
    expect((await ask(Score, `${noise}\n{"score":7}`)).result).toEqual({ score: 7 });
  });

  it('reads past thousands of misfits when the schema is async for only some', async () => {
    const schema = Score.refine(async ({ score }) => score < 10);
    const { result } = await ask(schema, `{"score":7} ${'{} '.repeat(5000)} {"score":11}`);
    expect(result).toEqual({ score: 7 });
  });

  it('quotes only the end of a huge misfit', async () => {
    const { error, requests } = await ask(Score, 'word '.repeat(100_000));
    expect(requests[1].prompt.length).toBeLessThan(5000);
    expect(error.message.length).toBeLessThan(1000);
  });

  it('keeps the complaint short when thousands of fields are wrong', async () => {
    const schema = z.object({ scores: z.array(z.number()) });
    const { error, requests } = await ask(schema, JSON.stringify({ scores: Array(5000).fill('x') }));
    expect(requests[1].prompt.length).toBeLessThan(6000);
    expect(error.message.length).toBeLessThan(2000);
  });

  it('touches no promise, even to ask again', () => {
    const runner = replying('Seven', '{"score":7}');
    const { result } = inVirtualTime(({ agents }) => agents.asker.ask$('Rate', { schema: Score }), {
      runner,
    });
    expect(result).toEqual({ score: 7 });
  });
});

it.each([
  ['a prompt that is no text', undefined, {}, 'prompt of type undefined'],
  ['an unknown access', 'Go', { access: 'write' }, 'access "write"'],
  ['a bare JSON Schema', 'Go', { schema: { type: 'object' } }, 'no Standard Schema'],
  ['a schema that no object fits', 'Go', { schema: z.array(z.string()) }, 'type array'],
])('refuses %s before it calls the model', async (_, prompt, options, text) => {
  const runner = replying('{}');
  const { error } = await outcomeOf(({ agents }) => agents.asker.ask(prompt, options), { runner });
  expect(error).toMatchObject({ code: 'INVALID_USAGE', message: expect.stringContaining(text) });
  expect(runner.requests).toEqual([]);
});
