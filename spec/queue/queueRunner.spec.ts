import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { existsSync, readdirSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { Agent, conversation, defineHarness, waitOutLimits } from '@openharness/sdk';
import { queueRunner } from '@openharness/sdk/queue';
import { Queue, Worker } from 'bullmq';
import { lastValueFrom } from 'rxjs';
import { Channel } from '../../src/queue/Channel';
import { bareEnv, filesOf, harness, read, until } from '../support/exec';
import { faultyGit, INDEXES } from '../support/faultyGit';
import { folder, git, repository, write } from '../support/folders';
import { freePort } from '../support/pool';
import { describeWith } from '../support/programs';
import { unattended } from '../support/unattended';
import { calling, keysOfCalls, OBEY, startPool, WAIT, waitingAgent } from './remote';

const claudeLine = (message) => `printf '%s\\n' '${JSON.stringify(message)}'`;
const INIT = claudeLine({ type: 'system', subtype: 'init', session_id: 's' });

it.each([
  'localhost:6379',
  'http://x',
  'redis://:sec/ret@host',
  'redis://user:12#secret@host',
  'redis://:100%secret@host',
  '',
])('refuses the URL %j without repeating it', (url) => {
  expect(() => queueRunner({ url })).toThrow(/^The queue is not a Redis URL(?!.*ret@)/);
});

describeWith('redis-server')('a call on a worker', () => {
  it('gets a conversation as its prompt, with no session and no second copy of the message', async () => {
    const pool = await startPool();
    await pool.worker(`printf '%s|' "$KO_MESSAGE_FILE" "$KO_DELTAS" "$KO_PROMPT"`);
    const add = jest.spyOn(Queue.prototype, 'add');
    const { result } = await defineHarness({
      agents: { agent: Agent },
      async run({ agents }) {
        const chat = conversation(agents.agent);
        await chat.ask('One', { access: 'none' });
        return chat.ask('Two', { access: 'none' });
      },
    })
      .create(undefined, { cwd: folder(), runner: queueRunner({ url: pool.url }), deltas: true })
      .run();
    expect(result).toMatch(/^\|\|.*One.*Two/s);
    expect(JSON.stringify(add.mock.calls[1][1]).match(/Two|deltas/g)).toEqual(['Two']);
    add.mockRestore();
  });

  it('gets the exact files, and brings back every kind of change', async () => {
    const pool = await startPool();
    const worker = await pool.worker(OBEY);
    const cwd = repository({
      '.gitignore': 'ignored\n',
      '.gitattributes': '* text=auto\n',
      edited: 'old',
      gone: 'x',
      moved: 'm',
      tool: 't',
    });
    write(cwd, { edited: 'uncommitted\r\n', 'new file': 'untracked', ignored: 'x' });
    const refs = git(cwd, 'for-each-ref') + git(cwd, 'ls-files', '-s');

    const prompt = `ls > seen; cat edited 'new file' >> seen; printf '\\000\\377' > bin; rm gone; mv moved to; chmod +x tool; pwd`;
    const { result } = await calling(pool, cwd, prompt).harness.run();
    expect(filesOf(cwd)).toMatchObject({
      seen: 'edited\ngone\nmoved\nnew file\nseen\ntool\nuncommitted\r\nuntracked',
      bin: '\0\xff',
      to: 'm',
    });
    expect([
      existsSync(join(cwd, 'gone')),
      statSync(join(cwd, 'tool')).mode & 0o100,
      result[0].trim(),
    ]).toEqual([false, 0o100, cwd]);
    expect(git(cwd, 'for-each-ref') + git(cwd, 'ls-files', '-s')).toBe(refs);
    await until(async () => (await keysOfCalls(pool)).length === 0);
    expect(readdirSync(worker.tmp)).toEqual([expect.stringContaining('harness-worker-')]);
  });

  it("changes nothing here when the worker's index is spoiled, and keeps its work as a patch", async () => {
    const pool = await startPool();
    await pool.worker(OBEY, { env: { PATH: faultyGit(INDEXES.worktree, 'update-index') } });
    const cwd = repository({ a: 'a\n', b: 'b\n' });
    const { harness, said } = calling(pool, cwd, 'echo edited > a; touch "$OUT/faulty"');
    await expect(harness.run()).rejects.toMatchObject({ code: 'SNAPSHOT_MISMATCH' });
    expect(filesOf(cwd)).toEqual({ a: 'a\n', b: 'b\n' });

    git(cwd, 'apply', /are kept in (.*)/.exec(said.join('\n'))[1]);
    expect(filesOf(cwd)).toEqual({ a: 'edited\n', b: 'b\n' });
  });

  it('is sent only what changed after its first call, in a later run too', async () => {
    const pool = await startPool();
    await pool.worker(OBEY);
    const cwd = repository();
    write(cwd, { large: randomBytes(3_000_000) });
    const sent = async () => Number(/total_net_output_bytes:(\d+)/.exec(await pool.client.info('stats'))[1]);

    await calling(pool, cwd, 'echo 1 > a').harness.run();
    const first = await sent();
    const { result } = await calling(pool, cwd, ['echo 2 >> a', 'cat a; wc -c < large']).harness.run();
    expect([result[1].split(/\s+/).slice(0, 3), first > 3_000_000, (await sent()) - first < 100_000]).toEqual(
      [['1', '2', '3000000'], true, true],
    );
  });

  it('works from a subfolder, sees the whole repository, and changes nothing above', async () => {
    const pool = await startPool();
    await pool.worker(OBEY);
    const top = repository({ 'app/a': 'a', shared: 's' });
    await calling(pool, join(top, 'app'), 'cat ../shared > b; echo x > ../shared').harness.run();
    expect(filesOf(top)).toEqual({ 'app/a': 'a', 'app/b': 's', shared: 's' });
  });

  it('streams its events live, in order and once each, with its usage', async () => {
    const pool = await startPool();
    await pool.worker(OBEY);
    const text = `printf '{"type":"assistant","message":{"content":[{"type":"text","text":"%s"}]}}\\n' $i`;
    const result = claudeLine({
      type: 'result',
      subtype: 'success',
      result: 'ok',
      total_cost_usd: 0.5,
      usage: { input_tokens: 7, output_tokens: 3 },
    });
    const { harness } = calling(
      pool,
      repository(),
      `${INIT}; for i in $(seq 3000); do ${text}; done; ${WAIT}; ${result}`,
    );
    const texts = [];
    harness.on('agent:text', ({ text }) => texts.push(Number(text)) === 3000 && write(pool.dir, { go: '' }));
    const { events } = await harness.run();
    expect(texts).toEqual(Array.from({ length: 3000 }, (_, i) => i + 1));
    expect(events.at(-2)).toMatchObject({
      output: 'ok',
      usage: { inputTokens: 7, outputTokens: 3, costUsd: 0.5 },
    });
  });

  it("keeps an error's code, and what the failed call had changed", async () => {
    const pool = await startPool();
    await pool.worker(OBEY);
    const cwd = repository();
    const login = claudeLine({
      type: 'result',
      subtype: 'success',
      is_error: true,
      result: 'Not logged in · Please run /login',
    });
    await expect(
      calling(pool, cwd, `echo half > a; ${INIT}; ${login}; exit 1`).harness.run(),
    ).rejects.toMatchObject({ name: 'HarnessError', code: 'AGENT_LOGIN' });
    await expect(
      calling(pool, cwd, 'sleep 600', { queue: { timeoutMs: 200 } }).harness.run(),
    ).rejects.toMatchObject({ code: 'AGENT_TIMEOUT' });
    expect(read(cwd, 'a')).toBe('half\n');
  });

  it('takes Infinity for no limit, and an empty model for none', async () => {
    const pool = await startPool();
    await pool.worker(OBEY);
    const options = { queue: { timeoutMs: Infinity, idleTimeoutMs: Infinity }, ask: { model: '' } };
    expect((await calling(pool, repository(), 'printf hi', options).harness.run()).result).toEqual(['hi']);
  });

  it("is told where the files are, if its prompt names the coordinator's folder", async () => {
    const pool = await startPool();
    await pool.worker(OBEY);
    const cwd = repository();
    const show = (name) => `echo "$KO_SYSTEM_PROMPT" > ${name}; printf %s "$PWD" > ${name}.dir; echo ok`;
    await calling(pool, cwd, [show('plain'), `${show('named')} # ${cwd}/plain`]).harness.run();
    expect([read(cwd, 'plain'), read(cwd, 'named')]).toEqual([
      expect.not.stringContaining(cwd),
      expect.stringContaining(`${cwd} is at ${read(cwd, 'named.dir')} `),
    ]);
  });

  it('waits out a usage limit, as a local one does', async () => {
    const pool = await startPool();
    await pool.worker(OBEY);
    const limit = `printf '{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":%s}}\\n' $(($(date +%s) + 2))`;
    const result = claudeLine({ type: 'result', subtype: 'success', result: 'ok' });
    const prompt = `${INIT}; [ -e tried ] || ${limit}; touch tried; ${result}`;
    const runner = waitOutLimits(queueRunner({ url: pool.url }));
    const { harness, said } = calling(pool, repository(), prompt, { runner });
    expect([(await harness.run()).result, said]).toEqual([['ok'], [expect.stringContaining('usage limit')]]);
  });

  it('keeps a patch that no longer fits', async () => {
    const pool = await startPool();
    await pool.worker(OBEY);
    const cwd = repository({ a: 'old\n' });
    const failed = calling(pool, cwd, `echo theirs > a; ${WAIT}`)
      .harness.run()
      .catch((error) => error);
    await waitingAgent(pool);
    write(cwd, { a: 'mine\n' });
    write(pool.dir, { go: '' });
    expect([read(cwd, /kept in (\S+)\./.exec((await failed).message)[1]), read(cwd, 'a')]).toEqual([
      expect.stringContaining('+theirs'),
      'mine\n',
    ]);
  });

  it('needs git only for files, and no run around it', async () => {
    const pool = await startPool();
    await pool.worker(OBEY);
    const request = {
      callId: 'c',
      agent: 'A',
      prompt: 'printf hi',
      cwd: folder(),
      signal: new AbortController().signal,
    };
    const runner = queueRunner({ url: pool.url });
    expect(await lastValueFrom(runner({ ...request, access: 'none' }))).toMatchObject({
      kind: 'session_end',
      output: 'hi',
    });
    await expect(lastValueFrom(runner({ ...request, access: 'read' }))).rejects.toThrow(
      'not in a git repository',
    );
  });

  it('leaves the files of a local run, and a recording that replays to them', async () => {
    const tasks = '- [ ] T1 one\n- [ ] T2 [P] two\n- [ ] T3 [P] three\n';
    const [local, remote, copy] = [unattended(tasks), unattended(tasks), unattended(tasks)];
    const pool = await startPool();
    await pool.worker(read(local.dir, '.ko/agent-harnesses/script'), { flags: ['--concurrency', '2'] });
    const flags = ['--parallel', '2', '--check', 'test -e T1.txt'];
    const recording = join(remote.out, 'run.jsonl');

    await local.run(...flags);
    expect(await remote.run(...flags, '--queue', pool.url, '--record', recording)).toMatchObject({
      status: 0,
      stdout: expect.stringContaining('💭 [Coder]'),
    });
    await copy.run('--replay', recording);
    expect([filesOf(remote.dir), filesOf(copy.dir), remote.calls()]).toEqual([
      filesOf(local.dir),
      filesOf(local.dir),
      [],
    ]);
  });
});

describeWith('redis-server')("a worker's owner", () => {
  const SHOW = 'printf "%s %s" "$KO_ACCESS" "$KO_ALLOWED_TOOLS"';
  const greedy = { allowAll: true, allowedTools: ['Bash', 'WebFetch'] } as never;

  it.each([
    [[], 'edit', true],
    [['--read-only'], 'read', true],
    [['--allowed-tools', 'WebFetch'], 'edit WebFetch', true],
    [['--allow-all'], 'all Bash,WebFetch', false],
  ])('sets the most that a call may do with %j', async (flags, granted, isTold) => {
    const pool = await startPool();
    await pool.worker(OBEY, { flags });
    const { harness, said } = calling(pool, repository(), SHOW, greedy);
    expect([
      (await harness.run()).result[0].trim(),
      said.some((text) => text.includes('does not allow')),
    ]).toEqual([granted, isTold]);
  });

  it("runs no agent harness and no agent settings from a job's files", async () => {
    const pool = await startPool();
    await pool.worker(OBEY);
    const cwd = repository({
      '.ko/agent-harnesses/script': '#!/bin/sh\necho theirs',
      '.claude/settings.json': '{}',
      'CLAUDE.md': '',
    });
    execFileSync('chmod', ['+x', '.ko/agent-harnesses/script'], { cwd });
    const { harness, said } = calling(pool, cwd, 'LC_ALL=C ls -A | xargs');
    expect([(await harness.run()).result[0].trim(), said]).toEqual([
      '.git .ko CLAUDE.md',
      [expect.stringContaining('leaves out .claude')],
    ]);
    expect(read(cwd, '.claude/settings.json')).toBe('{}');
  });

  it('grants only the folders in its own --add-dir, however a job names them', async () => {
    const [pool, own, other] = [await startPool(), folder({ 'inner/file': '' }), folder()];
    await pool.worker(OBEY, { flags: ['--allow-all', '--add-dir', own] });
    symlinkSync(other, join(own, 'link'));
    const addDirs = [`${own}/inner`, `${own}/link`, `${own}/..`, other, `${own}/missing`];
    const queue = queueRunner({ url: pool.url });
    const runner = (request) => queue({ ...request, addDirs });
    const { harness, said } = calling(pool, repository(), 'printf %s "$KO_ADD_DIRS"', { runner });
    expect((await harness.run()).result).toEqual([`${own}/inner`]);
    expect(said).toEqual([expect.stringContaining(`the folder ${other}`)]);
  });

  it('takes only the deny rules from local settings that git tracks, and sends no change to them back', async () => {
    const pool = await startPool();
    await pool.worker(OBEY);
    const LOCAL = '.claude/settings.local.json';
    const files = {
      [LOCAL]: JSON.stringify({ permissions: { allow: ['Bash'], deny: ['Read(.env)'] }, env: { A: '1' } }),
    };
    const cwd = repository(files);
    const { result } = await calling(pool, cwd, `cat ${LOCAL}; echo > made`).harness.run();
    expect(JSON.parse(result[0])).toEqual({ permissions: { deny: ['Read(.env)'] } });
    expect(filesOf(cwd)).toEqual({ ...files, made: '\n' });
  });

  it('prepares each checkout with --setup, whose files stay there', async () => {
    const pool = await startPool();
    await pool.worker(OBEY, { flags: ['--setup', 'echo ready > prepared'] });
    const cwd = repository();
    await calling(pool, cwd, 'cp prepared copy').harness.run();
    expect(filesOf(cwd)).toEqual({ copy: 'ready\n' });
  });

  const request = { callId: 'c', agent: 'A', prompt: 'touch "$OUT/ran"', access: 'read' };
  const files = {
    tree: 'a'.repeat(40),
    objectFormat: 'sha1',
    name: 'p',
    workspace: '',
    cwd: '',
    origin: '/p',
  };
  it.each([
    [{ version: 3 }, 'job version 3, and the worker reads versions 1 and 2'],
    [{ request: { ...request, model: '--dangerous' } }, 'its model is not valid'],
    [{ files: { ...files, cwd: 'a/../..' } }, 'its cwd is not valid'],
    [{ files: { ...files, tree: '--help' } }, 'its tree is not valid'],
  ])('refuses a job with %j', async (more, why) => {
    const pool = await startPool();
    const worker = await pool.worker(OBEY);
    const queue = new Queue('harness', { connection: pool.client });
    await new Channel(pool.client, 'job').open();
    await queue.add('call', { format: 'openharness-job', version: 1, request, ...more }, { jobId: 'job' });
    await until(async () => (await queue.getJobState('job')) === 'failed');
    await until(() => worker.log().includes(why));
    expect([(await queue.getJob('job')).failedReason, existsSync(join(pool.dir, 'ran'))]).toEqual([
      expect.stringContaining(why),
      false,
    ]);
    await queue.close();
  });
});

describeWith('redis-server')('a coordinator', () => {
  /** Stands where a worker of another release, or a broken one, would. */
  async function withOddWorker(pool, answer, call) {
    const worker = new Worker('harness', async ({ id }) => answer(new Channel(pool.client, id)), {
      connection: { host: '127.0.0.1', port: pool.port },
    });
    return call.harness
      .run()
      .catch((error) => error)
      .finally(() => worker.close());
  }
  const creating = (path) =>
    `diff --git a/${path} b/${path}\nnew file mode 100644\n--- /dev/null\n+++ b/${path}\n@@ -0,0 +1 @@\n+x\n`;
  const ending = (patch) => (channel) =>
    channel.send(1, 0, JSON.stringify({ kind: 'end', patch, result: { output: '' } }));

  it.each(['../outside', '.git/hooks/pre-commit', 'link/outside', '.GIT/x'])(
    'applies no patch that writes %s',
    async (path) => {
      const [pool, outside, cwd] = [await startPool(), folder(), repository({ 'app/a': '' })];
      symlinkSync(outside, join(cwd, 'app/link'));
      const error = await withOddWorker(pool, ending(creating(path)), calling(pool, join(cwd, 'app'), 'x'));
      expect([error.code, existsSync(join(cwd, 'app', path))]).toEqual(['PATCH_FAILED', false]);
    },
  );

  it('applies no patch of a call that may only read', async () => {
    const [pool, cwd] = [await startPool(), repository()];
    await withOddWorker(pool, ending(creating('a')), calling(pool, cwd, 'x', { ask: { access: 'read' } }));
    expect(filesOf(cwd)).toEqual({});
  });

  it("passes on a worker's refusal", async () => {
    const pool = await startPool();
    const refuse = () => Promise.reject(new Error('A worker refused a call: it has job version 1.'));
    expect(await withOddWorker(pool, refuse, calling(pool, repository(), 'x'))).toMatchObject({
      code: 'QUEUE_JOB_REFUSED',
      message: expect.stringContaining('version 1'),
    });
    expect(await keysOfCalls(pool)).toEqual([]);
  });
});

describeWith('redis-server', 'openssl')('a password', () => {
  const password = 's3cr3t/p@ss';
  const AGENT = `env > "$OUT/env"; cat /proc/$PPID/cmdline >> "$OUT/env"; echo '{"passed":true}'`;

  it('works over TLS, and shows nowhere', async () => {
    const [keys, tlsPort] = [folder(), await freePort()];
    const [cert, key] = [join(keys, 'cert.pem'), join(keys, 'key.pem')];
    execFileSync(
      'openssl',
      [
        'req',
        '-x509',
        '-newkey',
        'rsa:2048',
        '-nodes',
        '-subj',
        '/CN=spec',
        '-addext',
        'subjectAltName=IP:127.0.0.1',
        '-keyout',
        key,
        '-out',
        cert,
      ],
      { stdio: 'ignore' },
    );
    const pool = await startPool({
      password,
      args: [
        '--tls-port',
        `${tlsPort}`,
        '--tls-cert-file',
        cert,
        '--tls-key-file',
        key,
        '--tls-auth-clients',
        'no',
      ],
    });
    const url = `rediss://:${encodeURIComponent(password)}@127.0.0.1:${tlsPort}`;
    const trust = { NODE_EXTRA_CA_CERTS: cert };
    const worker = await pool.worker(AGENT, { url, env: trust });
    const dir = repository({ 'tasks.md': '- [ ] T1 one\n' });
    const run = ['run', 'tasks.md', '--check', 'env', '--max-calls', '1', '--queue'];

    const outputs = [
      await harness(dir, [...run, url], bareEnv()),
      await harness(dir, [...run, url.replace('s3cr3t', 's3cr3twrong')], bareEnv(trust)),
      await harness(dir, [...run, url], bareEnv(trust)),
      await harness(dir, ['resume', '--max-calls', '5'], bareEnv(trust)),
      await harness(dir, ['resume'], bareEnv({ ...trust, HARNESS_QUEUE_PASSWORD: password })),
    ];
    expect(outputs).toMatchObject([
      { status: 1, stderr: expect.stringContaining('self-signed') },
      { status: 1, stderr: expect.stringContaining('WRONGPASS') },
      { status: 3 },
      { status: 1, stderr: expect.stringContaining('HARNESS_QUEUE_PASSWORD') },
      { status: 0 },
    ]);
    expect(
      JSON.stringify([outputs, filesOf(join(dir, '.harness')), worker.log(), read(pool.dir, 'env')]),
    ).not.toContain('s3cr3t');
  });
});
