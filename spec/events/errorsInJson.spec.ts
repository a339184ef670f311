import { HarnessError, readRecording } from '@openharness/sdk';
import { deepStrictEqual } from 'node:assert';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { lastValueFrom, throwError, toArray } from 'rxjs';
import { serializeEvent } from '../../src/recording/format';
import { ran, withTopic } from '../harness/runs';

const posted = (event) => JSON.parse(JSON.stringify(event));
const described = { name: 'TypeError', message: 'refused', code: 'E_HTTP' };
const httpError = () =>
  Object.freeze(
    Object.assign(new TypeError('refused'), {
      code: 'E_HTTP',
      headers: { authorization: 'secret' },
      toJSON: () => ({ headers: { authorization: 'secret' } }),
    }),
  );
const failing = ({ agents, phase, task }) => phase('P', () => task('T', () => agents.echo.ask('hi')));
const reasonsIn = (events) => events.map(posted).flatMap(({ error, cause }) => error ?? cause ?? []);
const emitted = async (data) => withTopic((await ran(({ emit }) => emit('note', data))).events, 'note')[0];

describe('JSON.stringify(event)', () => {
  it('describes the error of a call, a task, a phase and a run, and leaves it on the event', async () => {
    const error = httpError();
    const { events } = await ran(failing, { runner: () => throwError(() => error) });
    expect(reasonsIn(events)).toEqual(Array(4).fill(described));
    expect(withTopic(events, 'task:failed')[0].error).toBe(error);
  });

  it('describes an error anywhere in the data', async () => {
    const data = { list: [1, { error: httpError() }], at: new Date(0) };
    const { events } = await ran(async ({ emit, step, phase, task }) => {
      emit('note', data);
      step({ step: 's', output: data });
      return phase('P', () => task('T', () => data));
    });
    const found = events.map(posted).flatMap(({ data, output, result }) => data ?? output ?? result ?? []);
    expect(found).toEqual(Array(5).fill({ list: [1, { error: described }], at: '1970-01-01T00:00:00.000Z' }));
    expect(JSON.stringify(events)).not.toContain('secret');
    expect(data.list[1]).toEqual({ error: expect.any(TypeError) });
  });

  it.each([
    ['is the data', (error) => error, (data) => data],
    ['has the name of a common field', (source) => ({ source }), (data) => data.source],
  ])('describes an error that %s', async (_, wrap, unwrap) => {
    const event = await emitted(wrap(new HarnessError('ABORTED', 'stop')));
    expect(unwrap(posted(event).data)).toEqual({ name: 'HarnessError', message: 'stop', code: 'ABORTED' });
  });

  it("leaves cycles, bigints and Maps to the caller's replacer", async () => {
    const data = { big: 1n, map: new Map([['a', 1]]), error: httpError(), self: {} };
    data.self = data;
    const seen = new Set();
    const json = JSON.stringify(await emitted({ inner: data }), (_, value) => {
      if (typeof value !== 'object') return typeof value === 'bigint' ? 'big' : value;
      if (seen.has(value)) return 'seen';
      seen.add(value);
      return value instanceof Map ? [...value] : value;
    });
    expect(JSON.parse(json).data.inner).toEqual({
      big: 'big',
      map: [['a', 1]],
      error: described,
      self: 'seen',
    });
  });

  it('leaves the event a plain object', async () => {
    const event = await emitted({ list: [1] });
    deepStrictEqual(event, { ...event });
    expect(event).toStrictEqual({ ...event });
    expect(structuredClone(event).data).toEqual({ list: [1] });
  });

  it('describes the errors of a recording and of its replay', async () => {
    const folder = mkdtempSync(join(tmpdir(), 'json-'));
    const recording = join(folder, 'run.jsonl');
    try {
      await ran(failing, { cwd: folder, record: recording, runner: () => throwError(httpError) });
      const read = await lastValueFrom(readRecording(recording).pipe(toArray()));
      const replayed = await ran(failing, { cwd: folder, mode: 'replay', recording });
      expect([reasonsIn(read), reasonsIn(replayed.events)]).toEqual(Array(2).fill(Array(4).fill(described)));
      expect(read.map((event) => JSON.stringify(event))).toEqual(
        readFileSync(recording, 'utf8').split('\n').slice(1, -1),
      );
    } finally {
      rmSync(folder, { recursive: true });
    }
  });

  it('does not change how an event inside another is recorded', async () => {
    const holder = { event: {} };
    const inner = await emitted({ holder });
    const outer = await emitted({ holder });
    holder.event = inner;
    const line = serializeEvent(outer);
    holder.event = { ...inner };
    expect(line).toBe(serializeEvent(outer));
  });
});
