import { conversation } from '@openharness/sdk';
import { fakeRunner, reply } from '@openharness/sdk/testing';
import { concatMap, of } from 'rxjs';
import { z } from 'zod';
import { at, cancel, code, play, steer } from '../control/runs';
import { newFile } from '../recording/recordings';
import { inVirtualTime } from './scripted';

/** Keeps sessions as an agent program does: a session's id lists the messages in it. */
const withSessions = () =>
  fakeRunner({
    Echo({ conversation: { message, session } }) {
      if (message === 'fail') return new Error('failed');
      const id = [session?.id ?? [], message].flat().join('>');
      return reply(of({ kind: 'session_end', output: id, session: { program: 'fake', id } }), { delay: 10 });
    },
  });

async function branching({ agents }) {
  const chat = conversation(agents.echo);
  await chat.ask('a');
  const fork = chat.fork();
  const next = await chat.ask('b');
  return [next, ...(await Promise.all([fork.ask('z'), chat.ask('z')]))];
}

it('continues the session, and a fork goes on from where it was made', async () => {
  expect((await play(branching, { runner: withSessions() })).result).toEqual(['a>b', 'a>z', 'a>b>z']);
});

it('gives any other runner the exchange so far, and records only the new message', async () => {
  const runner = fakeRunner({ Echo: ['First reply', 'Second reply', 'Third'] });
  const { prompts, all } = await play(
    async ({ agents }) => {
      const chat = conversation(agents.echo);
      for (const message of ['One {{x}}', 'Two <b>', 'Three']) await chat.ask(message);
    },
    { runner },
  );
  expect(prompts[0]).toBe('One {{x}}');
  expect(prompts[2]).toMatch(/One \{\{x}}.*First reply.*Two <b>.*Second reply.*Three$/s);
  expect(all('agent:session_start').map(({ prompt }) => prompt)).toEqual(['One {{x}}', 'Two <b>', 'Three']);
});

it('takes turns, each in its own task, and forgets a call that fails or is cancelled', async () => {
  const run = ({ agents, task }) => {
    const chat = conversation(agents.echo);
    return Promise.all(
      ['a', 'fail', 'gone', 'b'].map((text) => task(text, () => chat.ask(text)).catch(() => '-')),
    );
  };
  const { result, all } = await play(run, { runner: withSessions(), controls: [at(5, cancel('gone'))] });
  expect(result).toEqual(['a', '-', '-', 'a>b']);
  expect(all('agent:session_start').map(({ callId }) => callId)).toEqual(['a/Echo', 'fail/Echo', 'b/Echo']);
});

it('asks again in the same session when a reply does not fit the schema', async () => {
  const session = { program: 'fake', id: 's1' };
  const runner = fakeRunner({ Echo: [of({ kind: 'session_end', output: 'Seven', session }), { n: 7 }] });
  const run = ({ agents }) => conversation(agents.echo).ask('Count', { schema: z.object({ n: z.number() }) });
  expect((await play(run, { runner })).result).toEqual({ n: 7 });
  expect(runner.requests[1].conversation.session).toEqual(session);
});

it('gives a steered call the text in its message, from the same session', async () => {
  const run = ({ agents, task }) =>
    task('T', async () => {
      const chat = conversation(agents.echo);
      await chat.ask('a');
      return chat.ask('b');
    });
  const { result } = await play(run, { runner: withSessions(), controls: [at(15, steer('T', 'Use tabs'))] });
  expect(result).toMatch(/^a>b\n[^>]*Use tabs$/);
});

it('goes on after a long line of waiting calls is cancelled', async () => {
  const run = async ({ agents, task }) => {
    const chat = conversation(agents.echo);
    await task('T', () => Promise.all(Array.from({ length: 2000 }, () => chat.ask('a')))).catch(code);
    return chat.ask('b');
  };
  expect((await play(run, { runner: withSessions(), controls: [at(5, cancel('T'))] })).result).toBe('b');
});

it('touches no promise', () => {
  const run = ({ agents }) => {
    const chat = conversation(agents.asker);
    return chat.ask$('a').pipe(concatMap(() => chat.ask$('b')));
  };
  expect(inVirtualTime(run, { runner: fakeRunner({ Asker: ['1', '2'] }) }).result).toBe('2');
});

it('replays, and a resume continues the recorded session', async () => {
  const record = newFile();
  const stopped = await play(branching, { record, runner: withSessions(), budget: { calls: 2 } });
  expect(stopped.error.code).toBe('BUDGET_REACHED');
  const resumed = await play(branching, { record, resume: record, runner: withSessions() });
  expect([resumed.result, resumed.prompts.length]).toEqual([['a>b', 'a>z', 'a>b>z'], 2]);
  expect((await play(branching, { mode: 'replay', recording: record })).result).toEqual(resumed.result);
});

it('does not reuse a reply once the exchange before it has changed', async () => {
  const record = newFile();
  const starting =
    (first) =>
    async ({ agents }) => {
      const chat = conversation(agents.echo);
      await chat.ask(first).catch(code);
      return chat.ask('b');
    };
  await play(starting('a'), { record, runner: withSessions() });
  expect((await play(starting('x'), { resume: record, runner: withSessions() })).result).toBe('x>b');
  const { error } = await play(starting('x'), { mode: 'replay', recording: record });
  expect(error).toMatchObject({ code: 'REPLAY_MISMATCH', message: expect.stringContaining('conversation') });
});

it('refuses what is no agent', () => expect(() => conversation({})).toThrow(/takes an Agent/));
