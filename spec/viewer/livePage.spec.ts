import { once } from 'node:events';
import { appendFileSync, writeFileSync } from 'node:fs';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { HEADER } from '../../src/recording/format';
import { harness, read } from '../support/exec';
import { folder, write } from '../support/folders';
import { describeWith } from '../support/programs';
import { HANG_ONCE, unattended } from '../support/unattended';
import { usePages } from './pages';
import { chatter, recorder } from './recordings';
import { viewing } from './viewing';

const TASKS = '- [ ] T1 First\n- [ ] T2 Second\n- [ ] T3 Third\n';
const GATE = 'touch "$OUT/waiting"; until [ -e "$OUT/go" ]; do sleep 0.02; done';
const inT2 = (shell) => `if [ "$KO_TASK_ID" = T2 ]; then ${shell}; fi; echo done > "$KO_TASK_ID.txt"`;
const countIn = (text) => `${text.trimEnd().split('\n').length - 1} events`;

/** Passes connections on to the server, until they are cut. */
async function relayTo(url) {
  const target = new URL(url);
  const sockets: Socket[] = [];
  const server = createServer((near) => {
    const far = connect(Number(target.port), '127.0.0.1');
    for (const socket of [near, far]) sockets.push(socket.on('error', () => undefined));
    near.pipe(far).pipe(near);
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return {
    url: url.replace(`:${target.port}`, `:${(server.address() as AddressInfo).port}`),
    cut: () => sockets.splice(0).forEach((socket) => socket.destroy()),
  };
}

describeWith('chromium')('a served timeline', () => {
  const open = usePages();

  it('follows a run to its end, from its own server alone', async () => {
    const project = unattended(TASKS, { coder: inT2(GATE) });
    const run = await project.runUntilWaiting();
    try {
      const { url } = await viewing(project.dir);
      const { page, requests, untilState, untilText } = await open(url);
      await untilState('Running');
      await page.getByRole('gridcell', { name: 'Call Coder, running' }).waitFor();
      await page.getByRole('rowheader', { name: 'Task T3, not started' }).waitFor();

      await harness(project.dir, ['view', '--out', join(project.out, 'run.html')]);
      await (await open(pathToFileURL(join(project.out, 'run.html')).href)).untilState('Snapshot');

      writeFileSync(join(project.out, 'go'), '');
      await untilState('Complete');
      await untilText('3 of 3 tasks done');
      expect(requests).toEqual([url, url.replace('/?', '/events?')]);
    } finally {
      writeFileSync(join(project.out, 'go'), '');
      await run.ended;
    }
  });

  it('shows a killed run as dead, then starts over with its resume', async () => {
    const project = unattended(TASKS, { coder: inT2(HANG_ONCE) });
    const run = await project.runUntilWaiting();
    const view = await viewing(project.dir);
    const { page, lanes, untilState, untilText } = await open(view.url);
    await untilState('Running').finally(() => run.child.kill('SIGKILL'));

    await untilState('Died');
    await page.getByRole('rowheader', { name: 'Task T2, stopped' }).waitFor();
    expect(await page.locator('.running').count()).toBe(0);

    await project.resume();
    await untilState('Complete');
    await untilText(countIn(read(project.dir, /\S+\.jsonl/.exec(view.output.stderr)![0])));
    expect(await lanes()).toEqual(['coding-workflow', 'Parsing', 'Execution', 'T1', 'T2', 'T3']);
    expect(await page.getByRole('gridcell', { name: 'Call Coder, complete, reused' }).count()).toBe(1);
  });

  it('goes on where it was after a lost connection', async () => {
    const { line, text } = chatter(3);
    const dir = folder({ 'run.jsonl': text });
    const relay = await relayTo((await viewing(dir, ['run.jsonl'])).url);
    const { page, details, untilState, untilText } = await open(relay.url);
    await untilText('3 events');
    await page.locator('.marble').last().click();

    relay.cut();
    await untilState('Disconnected');
    appendFileSync(join(dir, 'run.jsonl'), line('step', { step: 'missed' }) + line('harness:complete'));
    await untilState('Complete');

    expect(await page.locator('.count').textContent()).toBe('5 events');
    expect(await details.getByRole('heading').textContent()).toBe('harness:status');
  });

  it('says that it has stopped once a restarted server refuses its token', async () => {
    const dir = folder({ 'run.jsonl': HEADER + recorder()('harness:complete') });
    const first = await viewing(dir, ['run.jsonl']);
    const { page, untilState, untilText } = await open(first.url);
    await untilState('Complete');

    first.child.kill();
    await first.ended;
    await untilText('It keeps trying');
    await viewing(dir, ['run.jsonl', '--port', new URL(first.url).port]);
    await untilText('This page has stopped updating');
    expect(await page.getByRole('alert').innerText()).toMatch(/^(?!.*keeps trying).*Open the new URL/);
  });

  it('says when a newer run starts, and shows it on request', async () => {
    const journal = (id, name) => ({
      [`.harness/runs/${id}/events.jsonl`]: HEADER + recorder(name)('harness:start', { name }),
      [`.harness/runs/${id}/run.json`]: '{}',
    });
    const dir = folder(journal(1, 'monday'));
    const { page, untilState } = await open((await viewing(dir)).url);
    await untilState('Died');
    expect(await page.getByRole('link').count()).toBe(0);

    write(dir, journal(2, 'tuesday'));
    await page.getByRole('alert').filter({ hasText: 'A newer run has started' }).getByRole('link').click();
    await page.getByRole('heading', { name: 'tuesday', level: 1 }).waitFor();
    await untilState('Died');
    expect(await page.getByRole('link').count()).toBe(0);
  });

  it('waits for a journal’s first event, and names a damaged line', async () => {
    const dir = folder({ '.harness/runs/1/run.json': '{}' });
    const { untilState, untilText } = await open((await viewing(dir)).url);
    await untilState('Not started');

    writeFileSync(join(dir, '.harness/runs/1/events.jsonl'), `${chatter(2).text}oops\n`);
    await untilText('2 events');
    await untilText('line 4 is damaged');
  });
});
