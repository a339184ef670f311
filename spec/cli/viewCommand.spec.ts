import { existsSync, readdirSync } from 'node:fs';
import { get } from 'node:http';
import { join } from 'node:path';
import { HEADER } from '../../src/recording/format';
import { CLI, exec, harness, read } from '../support/exec';
import { folder, write } from '../support/folders';
import { chatter } from '../viewer/recordings';
import { viewing } from '../viewer/viewing';

const journals = () =>
  folder({
    '.harness/runs/1/run.json': '{}',
    '.harness/runs/1/events.jsonl': chatter(1, 'a', 'the older run').text,
    '.harness/runs/2/run.json': '{}',
    '.harness/runs/2/events.jsonl': chatter(1, 'b', 'the newer run').text,
    'kept.jsonl': chatter(1, 'c', 'the kept run').text,
  });

const statusOf = (url, headers = {}) =>
  new Promise((resolve, reject) =>
    get(url, { headers }, (response) => resolve(response.destroy().statusCode)).on('error', reject),
  );

describe('harness view --out', () => {
  it.each([
    [[], 'newer'],
    [['1'], 'older'],
    [['.harness/runs/1'], 'older'],
    [['.harness/runs/1/run.json'], 'older'],
    [['.harness/runs/1/events.jsonl'], 'older'],
    [['kept.jsonl'], 'kept'],
  ])('given %j writes the %s run', async (args, which) => {
    const dir = journals();
    const { status } = await harness(dir, ['view', ...args, '--out', 'new/run.html']);

    expect(status).toBe(0);
    expect(read(dir, 'new/run.html').match(/the \w+ run(?=")/g)).toEqual([`the ${which} run`]);
    expect(readdirSync(join(dir, 'new'))).toEqual(['run.html']);
  });

  it('replaces an earlier timeline, and no other file', async () => {
    const dir = journals();
    await harness(dir, ['view', '1', '--out', 'run.html']);
    await harness(dir, ['view', '2', '--out', 'run.html']);
    const refused = await harness(dir, ['view', 'kept.jsonl', '--out', 'kept.jsonl']);

    expect(read(dir, 'run.html')).toContain('the newer run');
    expect(refused).toMatchObject({ status: 2, stderr: expect.stringContaining('is not a timeline') });
    expect(read(dir, 'kept.jsonl')).toBe(chatter(1, 'c', 'the kept run').text);
  });

  it.each([
    ['a damaged line', `${chatter(2).text}oops\n${chatter(1).line('step')}`, 'line 4 is damaged'],
    ['no events', HEADER, 'There is no event in'],
  ])('writes nothing of a recording with %s', async (_, text, message) => {
    const dir = folder({ 'run.jsonl': text });
    const result = await harness(dir, ['view', 'run.jsonl', '--out', 'run.html']);

    expect(result).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
    expect(readdirSync(dir)).toEqual(['run.jsonl']);
  });
});

describe('harness view', () => {
  it.each([
    [[], 'No run has a journal'],
    [['missing.jsonl'], 'There is no recording at'],
    [['tasks.md'], 'line 1 is not the header'],
    [['newer.jsonl'], 'format version 2'],
    [['--port', '70000'], 'Give a port'],
    [['--port', '1', '--out', 'run.html'], 'cannot be used with'],
  ])('refuses %j', async (args, message) => {
    const dir = folder({ 'tasks.md': '- [ ] T1 Go\n', 'newer.jsonl': HEADER.replace('1', '2') });
    const result = await harness(dir, ['view', ...args]);

    expect(result).toMatchObject({ status: 2, stdout: '', stderr: expect.stringContaining(message) });
    expect(existsSync(join(dir, '.harness'))).toBe(false);
  });

  it('answers only with the token, and under a loopback name', async () => {
    const { url } = await viewing(journals());
    const { origin, port, search } = new URL(url);
    expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/\?token=[\w-]{32}$/);

    for (const path of ['/', '/events']) {
      expect(await statusOf(origin + path + search)).toBe(200);
      expect(await statusOf(origin + path + search, { host: `localhost:${port}` })).toBe(200);
      expect(await statusOf(origin + path)).toBe(403);
      expect(await statusOf(`${origin}${path}?token=${'x'.repeat(32)}`)).toBe(403);
      expect(await statusOf(origin + path + search, { host: `localhost.example:${port}` })).toBe(403);
    }
    expect(await statusOf(`${origin}/kept.jsonl${search}`)).toBe(404);
  });

  it('serves a later run of the folder too, but no earlier one and no other folder', async () => {
    const dir = journals();
    write(dir, { '.harness/runs/0/run.json': '{}', 'elsewhere/3/run.json': '{}' });
    const { url } = await viewing(dir, ['1']);
    const statuses = ['2', '0', '3', 'elsewhere/3', ''].map((run) => statusOf(`${url}&run=${run}`));

    expect(await Promise.all(statuses)).toEqual([200, 404, 404, 404, 404]);
  });

  it('takes a command only by POST, as small JSON, with the token and from its own origin', async () => {
    const { origin, search } = new URL((await viewing(journals())).url);
    const post = async ({ query = search, headers = {}, ...init }) => {
      const response = await fetch(`${origin}/command${query}`, {
        method: 'POST',
        body: '{"kind":"pause"}',
        headers: { origin, 'content-type': 'application/json', ...headers },
        ...init,
      });
      return `${response.status} ${await response.text()}`;
    };

    expect(await post({})).toMatch(/^409 The run is not live/);
    expect(await post({ query: '' })).toMatch(/^403 .*token/);
    for (const other of ['http://127.0.0.1:1', 'null'])
      expect(await post({ headers: { origin: other } })).toMatch(/^403 .*own page/);
    expect(await post({ headers: { 'sec-fetch-site': 'same-site' } })).toMatch(/^403 .*own page/);
    expect(await post({ method: 'GET', body: undefined })).toMatch(/^405/);
    expect(await post({ headers: { 'content-type': 'text/plain' } })).toMatch(/^415/);
    expect(await post({ body: new Blob(['{}']).stream(), duplex: 'half' })).toMatch(/^411/);
    expect(await post({ body: ' '.repeat(70_000) })).toMatch(/^413/);
    expect(await post({ body: '{' })).toMatch(/^400/);
    expect(await post({ body: '{"kind":"steer"}' })).toMatch(/^400 .*is no command/);
  });

  it('has a new token each time, and says when its port is taken', async () => {
    const dir = journals();
    const [first, second] = (await Promise.all([viewing(dir), viewing(dir)])).map(({ url }) => new URL(url));
    const third = await harness(dir, ['view', '--port', first.port]);

    expect(first.search).not.toBe(second.search);
    expect(third).toMatchObject({ status: 2, stderr: expect.stringContaining('Give another --port') });
    expect(third.stderr).toContain(`127.0.0.1:${first.port}`);
  });

  it('ends well on Ctrl-C, though a browser is still connected', async () => {
    const view = await viewing(journals());
    const response = await fetch(view.url.replace('/?', '/events?'));
    const reading = response.text().catch(() => 'cut off');
    view.child.kill('SIGINT');

    expect((await view.ended).status).toBe(0);
    expect(await reading).toBe('cut off');
  });

  it('is not loaded for other commands', async () => {
    const script = `require(${JSON.stringify(join(CLI, '..', 'program.js'))}).program(); console.log(Object.keys(require.cache).join())`;
    const { stdout } = await exec(process.execPath, ['-e', script]);

    expect(stdout).toContain('viewCommand');
    expect(stdout).not.toContain('dist/viewer');
  });
});
