import { CodingAgent, defineHarness } from '@openharness/sdk';
import { execFileSync } from 'node:child_process';
import { closeSync, constants, existsSync, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { outcomeOf, replying, scripted } from '../agents/scripted';
import { script } from '../runners/scripts';
import { folder, git } from '../support/folders';
import { linesOf, newFile, recorded } from './recordings';

const ask = ({ agents }) => agents.asker.ask('Go');

describe('record', () => {
  it('writes a header, then each event on a line, and makes the folder', async () => {
    const record = join(folder(), 'new', 'run.jsonl');
    const { events } = await outcomeOf(ask, { runner: replying('Done'), record });
    expect(linesOf(record)).toEqual([
      { format: 'openharness-recording', version: 1 },
      ...JSON.parse(JSON.stringify(events)),
    ]);
  });

  it("has a call's end on disk before the workflow sees it", async () => {
    const record = newFile();
    let last;
    const run = ({ agents }) => agents.asker.ask$('Go').forEach(() => (last = linesOf(record).at(-1)));
    await outcomeOf(run, { runner: replying('Done'), record });
    expect(last).toMatchObject({ topic: 'agent:session_end', output: 'Done' });
  });

  it('has each event on disk before a handler sees it, which may end the process', async () => {
    const [record, onDisk] = [newFile(), []];
    const { events } = await defineHarness({ agents: {}, run: ({ task }) => task('T1', () => 1), record })
      .create()
      .on('*', () => onDisk.push(linesOf(record).at(-1).topic))
      .run();
    expect(onDisk).toEqual(events.map(({ topic }) => topic));
  });

  (existsSync('/dev/full') ? it : it.skip)('starts no work when the disk is full', async () => {
    const body = jest.fn();
    const { error } = await outcomeOf(body, { record: '/dev/full' });
    expect(error).toMatchObject({ code: 'RECORDING_WRITE_FAILED', message: expect.stringMatching(/ENOSPC/) });
    expect(body).not.toHaveBeenCalled();
  });

  it('ends the run when a later write fails, and keeps that reply from the workflow', async () => {
    const record = newFile();
    execFileSync('mkfifo', [record]);
    const reader = openSync(record, constants.O_RDONLY | constants.O_NONBLOCK);
    const runner = scripted(() => (closeSync(reader), 'Done'));
    const seen = jest.fn();
    const { error } = await outcomeOf(({ agents }) => agents.asker.ask$('Go').forEach(seen), {
      runner,
      record,
    });
    expect(error.code).toBe('RECORDING_WRITE_FAILED');
    expect(seen).not.toHaveBeenCalled();
  });

  it('replaces an older recording, and no other file', async () => {
    const { file } = await recorded(ask, { runner: replying('Old') });
    await outcomeOf(ask, { runner: replying('New'), record: file });
    expect(readFileSync(file, 'utf8')).not.toContain('Old');

    const text = '- [ ] T001 Read an openharness-recording\n';
    const record = join(folder({ 'tasks.md': text }), 'tasks.md');
    expect((await outcomeOf(jest.fn(), { record })).error.message).toMatch(/is not a recording/);
    expect(readFileSync(record, 'utf8')).toBe(text);
  });

  it('holds no environment values, and not the folder of the run', async () => {
    const { cwd, runner } = script('echo hi > new; echo Done', { env: { API_KEY: 'made-up-secret' } });
    git(cwd, 'init', '-q');
    const { file } = await recorded(({ agents }) => agents.coder.execute('Go'), {
      agents: { coder: CodingAgent },
      runner,
      cwd,
    });
    const text = readFileSync(file, 'utf8');
    expect(text).toContain('agent:changes');
    for (const value of ['made-up-secret', cwd, process.env.PATH]) expect(text).not.toContain(value);
  });
});

describe('a recorded event', () => {
  async function stored(data) {
    const { file, live, replay } = await recorded(
      (context) => (context.emit('mine', { data }), ask(context)),
      { runner: replying('Done') },
    );
    expect([live.result, (await replay()).result]).toEqual(['Done', 'Done']);
    return linesOf(file)[2];
  }

  it('survives cycles and BigInt', async () => {
    const data = { big: 2n ** 64n, self: {} };
    data.self = data;
    expect((await stored(data)).data.data).toEqual({
      big: '18446744073709551616',
      self: expect.stringContaining('Circular'),
    });
  });

  it.each([
    ['fields', { headers: { key: 'secret' } }],
    ['toJSON', { toJSON: () => ({ headers: { key: 'secret' } }) }],
  ])("keeps an error's name, message and code, and nothing from its %s", async (_, more) => {
    const error = Object.assign(new TypeError('Offline'), { code: 'ENETDOWN' }, more);
    expect((await stored([error])).data.data).toEqual([
      { name: 'TypeError', message: 'Offline', code: 'ENETDOWN' },
    ]);
  });

  it('survives data that throws when it is read', async () => {
    expect(await stored({ toJSON: () => JSON.parse('{') })).toMatchObject({ topic: 'mine', seq: 1 });
  });

  it('survives data that is nested without end', async () => {
    let data = {};
    for (let depth = 0; depth < 100_000; depth++) data = { data };
    expect(await stored(data)).toHaveProperty('data.data.data');
  });
});
