import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { defineHarness } from '@openharness/sdk';
import { FolderLock } from '../../src/process/FolderLock';
import { processIdentity } from '../../src/process/listProcesses';
import { tempPrefix } from '../../src/process/paths';
import { Journal } from '../../src/recording/Journal';
import { folder, write } from '../support/folders';

const invocation = { command: 'run', argument: 'tasks.md', flags: { retries: 1 } };
const stored = (id, more = {}) => ({
  [`.harness/runs/${id}/run.json`]: JSON.stringify({
    format: 'openharness-run',
    version: 1,
    ...invocation,
    ...more,
  }),
});

describe('a journal', () => {
  it('is found by its id, its folder or its recording, and by default is the latest', () => {
    const cwd = folder({ ...stored('1'), ...stored('2'), '.harness/runs/3/run.json.new': '' });
    const names = ['1', '.harness/runs/1', '.harness/runs/1/events.jsonl', undefined];
    expect(names.map((name) => Journal.find(cwd, name).id)).toEqual(['1', '1', '1', '2']);
    expect(() => Journal.find(cwd, '3')).toThrow('The latest are: 1, 2');
    expect(() => Journal.find(folder())).toThrow('No run has a journal');
  });

  it('gives back its invocation, also after an editor has added a BOM', () => {
    const journal = Journal.create(folder());
    journal.save(invocation);
    expect(journal.load()).toEqual(invocation);
    write(journal.folder, { 'run.json': `\ufeff${Object.values(stored(''))[0]}\r\n` });
    expect(journal.load()).toEqual(invocation);
  });

  it.each([
    [{ version: 2 }, 'version 2'],
    [{ flags: null }, 'does not describe a run'],
  ])('refuses %j', (more, text) => {
    expect(() => Journal.find(folder(stored('1', more))).load()).toThrow(text);
  });

  it('is complete only when its run was', async () => {
    const journal = Journal.create(folder());
    const run = (body) => defineHarness({ agents: {}, run: body, record: journal.recording }).create().run();
    expect(journal.isComplete()).toBe(false);
    await run(() => Promise.reject(new Error('no'))).catch(() => {});
    expect(journal.isComplete()).toBe(false);
    await run(() => 1);
    expect(journal.isComplete()).toBe(true);
  });

  it('names the folder that it cannot write', () => {
    expect(() => Journal.create(folder({ '.harness': 'a file' }))).toThrow('Cannot keep a journal in');
  });
});

describe("a folder's lock", () => {
  it('is refused while its holder lives, and leaves no claim behind', async () => {
    const holder = spawn('sleep', ['600']);
    const identity = processIdentity(holder.pid);
    const cwd = folder({ [`.harness/runs/locks/${identity}`]: '' });
    await expect(FolderLock.take(cwd)).rejects.toMatchObject({ code: 'RUN_IN_PROGRESS' });
    expect(readdirSync(join(cwd, '.harness/runs/locks'))).toEqual([identity]);
    holder.kill();
  });

  it("clears a dead holder's agents and temporary files", async () => {
    const runId = randomUUID();
    const agent = spawn('sh', ['-c', 'echo; read -r line'], {
      env: { PATH: process.env.PATH, HARNESS_PROCESS_TREE: `${runId}/call` },
    });
    const ended = once(agent, 'exit');
    // For a moment after its start, a process shows no environment.
    await once(agent.stdout, 'data');
    writeFileSync(`${tempPrefix(runId)}prompt`, '');
    const cwd = folder({ '.harness/runs/locks/1-gone': runId });

    (await FolderLock.take(cwd)).release();
    expect([await ended, existsSync(`${tempPrefix(runId)}prompt`)]).toEqual([[null, 'SIGTERM'], false]);
    expect(readdirSync(join(cwd, '.harness/runs/locks'))).toEqual([]);
  });
});
