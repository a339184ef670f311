// One workflow that composes and talks back, on the real Claude Code: recorded, killed, parked, resumed and replayed.
import { join } from 'node:path';
import { exec, read, start, until } from '../support/exec';
import { folder, repository, write } from '../support/folders';
import { installed } from '../support/installed';
import { claudeEnv, describeWith } from '../support/programs';
import { startStandInModel } from '../support/standInModel';

const PROGRAM = `
const { Agent, askUser, conversation, defineHarness, graphMap, ofType } = require('@openharness/sdk');
const { appendFileSync } = require('node:fs');
const { concatMap, filter, from, lastValueFrom, map, mergeMap, of, share, take, timer, toArray } = require('rxjs');
const { log, answer, ...options } = JSON.parse(process.argv[2]);

class Writer extends Agent {}
class Judge extends Agent {}
const judging = ({ prompt }) => (appendFileSync(log, 'judge\\n'), of({ kind: 'session_end', output: prompt }));

const Draft = defineHarness({
  name: 'draft',
  agents: { writer: Writer, judge: Judge },
  runners: { judge: judging },
  async run({ agents }, id) {
    const chat = conversation(agents.writer);
    await chat.ask('[' + id + '-read]');
    return lastValueFrom(from(['slow', 'quick']).pipe(
      mergeMap((way) => chat.fork().ask$('[' + id + '-' + way + ']')),
      toArray(),
      concatMap((drafts) => agents.judge.ask$(drafts.join(' & '))),
    ));
  },
});

const ITEMS = [{ id: 'A' }, { id: 'B' }, { id: 'ship', after: ['A', 'B'] }];
const Release = defineHarness({
  agents: { writer: Writer },
  async run({ agents, emit, task }) {
    emit('harness:plan', { tasks: ['unwanted'] });
    const unwanted = await task('unwanted', () => 'ran').catch(({ code }) => code);
    const work = ({ id }) => id === 'ship' ? of(id).pipe(concatMap(() => agents.writer.ask('[ship]', { access: 'edit' })), share()) : Draft.call$(id);
    const done = await lastValueFrom(from(ITEMS).pipe(
      graphMap((item) => work(item).pipe(task(item.id)), { id: ({ id }) => id, after: ({ after }) => after }),
      toArray(),
    ));
    const approval = await askUser('deploy', { text: 'Deploy?', details: done });
    return { unwanted, done, last: await agents.writer.ask('[notes-' + approval + ']') };
  },
});

const harness = Release.create(undefined, { narrator: 'off', deltas: true, unanswered: 'park', ...options });
const when = (selector, fits, command) => (events$) =>
  events$.pipe(ofType(selector), filter(fits), take(1), map(() => command));
if (options.mode !== 'replay') {
  harness
    .control(when('harness:plan', () => true, { kind: 'cancel', taskId: 'unwanted' }))
    .control(when('agent:tool_call', ({ name }) => name === 'Write', { kind: 'steer', taskId: 'ship', text: 'Mind the gap' }))
    .control(when('task:complete', () => true, { kind: 'pause' }))
    .control((events$) => when('harness:command', ({ kind }) => kind === 'pause', 0)(events$).pipe(
      mergeMap(() => timer(100)), map(() => ({ kind: 'continue' })),
    ));
}
if (answer) harness.send({ kind: 'answer', id: 'deploy', value: answer });
harness.on('*', (event) => console.log(JSON.stringify(event))).run().catch(() => {});
`;

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const eventsOf = (stdout) =>
  stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
const only = (events, topic) => events.filter((event) => event.topic === topic);

describeWith('claude')('a workflow that uses everything', () => {
  it('is killed, parks, resumes and replays to the same result, and repeats no call', async () => {
    const [user, cwd, home, out] = [await installed(), repository({ 'a.txt': 'a' }), folder(), folder()];
    write(user, { 'program.js': PROGRAM });
    const [record, log] = [join(out, 'run.jsonl'), join(out, 'judged')];
    const [asked, answered] = [[], []];
    const model = await startStandInModel(async ({ prompt, toolResults, body }) => {
      const names = prompt.match(/(?<=\[)(\w-\w+|ship|notes-\w+)(?=])/g);
      const name = names.at(-1);
      const isFirst = !asked.includes(name);
      asked.push(name);
      if (name === 'B-slow' && isFirst) await new Promise(() => {});
      if (name.endsWith('slow'))
        await until(() => read(out, 'run.jsonl').includes(`"output":"${name[0]}-read ${name[0]}-quick"`));
      if (name === 'ship' && toolResults.length < 2) {
        // The second tool gives the advice time to arrive.
        if (toolResults.length === 1) await pause(1000);
        return {
          tools: [{ name: 'Write', input: { file_path: `shipped${toolResults.length}`, content: 'yes' } }],
        };
      }
      answered.push(name);
      return {
        text: name === 'ship' ? `steered: ${JSON.stringify(body).includes('Mind the gap')}` : names.join(' '),
      };
    });
    const env = { ...claudeEnv(model.url, home), TMPDIR: folder() };
    const args = (options) => [join(user, 'program.js'), JSON.stringify({ log, ...options })];
    const run = async (options, where = cwd) => {
      const { stdout, stderr } = await exec(process.execPath, args(options), { cwd: where, env });
      expect(stderr).toBe('');
      return eventsOf(stdout);
    };

    const killed = start(process.execPath, args({ record }), { cwd, env });
    await until(
      () =>
        /"kind":"continue"/.test(killed.output.stdout) &&
        killed.output.stdout.includes('"output":"B-read B-quick"') &&
        asked.includes('B-slow'),
    );
    killed.child.kill('SIGKILL');
    await killed.ended;
    const parked = await run({ record, resume: record });
    const resumed = await run({ record, resume: record, answer: 'yes' });
    const copy = repository({ 'a.txt': 'a' });
    const replayed = await run({ mode: 'replay', recording: record, cwd: copy }, copy);
    await model.close();

    expect(parked.at(-1)).toMatchObject({
      code: 'AWAITING_INPUT',
      cause: { name: 'HarnessError', code: 'AWAITING_INPUT' },
    });
    const result = {
      unwanted: 'CANCELLED',
      done: ['A-read A-quick & A-read A-slow', 'B-read B-quick & B-read B-slow', 'steered: true'],
      last: 'notes-yes',
    };
    expect([resumed.at(-1).result, replayed.at(-1).result]).toEqual([result, result]);
    expect(answered.sort()).toEqual([
      'A-quick',
      'A-read',
      'A-slow',
      'B-quick',
      'B-read',
      'B-slow',
      'notes-yes',
      'ship',
    ]);
    expect(read(out, 'judged')).toBe('judge\njudge\n');
    expect(read(copy, 'shipped0')).toBe('yes');

    // The forks continued a real session, and the advice stopped no call.
    expect(
      model.requests.filter(({ prompt }) => /-(slow|quick)]/.test(prompt)).map(({ turn }) => turn),
    ).toEqual([1, 1, 1, 1, 1]);
    expect(only(parked, 'agent:session_end').filter(({ error }) => error)).toEqual([]);
    const drafts = only(replayed, 'agent:session_end').filter(({ session }) => session);
    expect(drafts.map(({ usage }) => usage.inputTokens)).toEqual(Array(6).fill(1000));
    expect(only(resumed, 'agent:text_delta').map(({ text }) => text)).toEqual(['notes-yes']);
    expect(read(out, 'run.jsonl')).not.toContain('text_delta');
  });
});
