// What a call can reach and how it ends, on the real Claude Code, through each of the three ways to call it.
import { existsSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { isRunning } from '../runners/scripts';
import { exec, read, ROOT, start, until } from '../support/exec';
import { folder, git, repository, write } from '../support/folders';
import { installed } from '../support/installed';
import { Pool } from '../support/pool';
import { claudeEnv, describeWith } from '../support/programs';
import { bash, startStandInModel, uses } from '../support/standInModel';

const PROGRAM = `
const { codingWorkflow, consoleSink, shellRunner } = require('@openharness/sdk');
const { way, url, input, options, limits } = JSON.parse(process.argv[2]);
const runner = {
  'the shell harness': () => shellRunner('claude', limits),
  'the SDK runner': () => require('@openharness/sdk/claude').claudeSdkRunner(limits),
  'a worker': () => require('@openharness/sdk/queue').queueRunner({ url, ...limits }),
}[way]();
codingWorkflow
  .create({ tasksPath: 'tasks.md', retries: 0, review: false, ...input }, { runner, narrator: 'off', ...options })
  .pipeTo(consoleSink())
  .run()
  .catch(({ code }) => console.log('Failed with', code));
`;
const LOCAL = '.claude/settings.local.json';
const PASS = { text: '{"passed":true}' };
const writing = (file_path) => ({ name: 'Write', input: { file_path, content: 'x' } });
const reading = (file_path) => ({ name: 'Read', input: { file_path } });
const isReview = ({ tools }) => !tools.includes('Write');
const hook = (event, command) => ({ hooks: { [event]: [{ hooks: [{ type: 'command', command }] }] } });
const project = (files = {}) => repository({ 'tasks.md': '- [ ] T1 [P] one\n', ...files });

describeWith('claude', 'redis-server')('the real Claude Code', () => {
  const pool = new Pool();
  let user: string;
  beforeAll(async () => {
    [user] = await Promise.all([installed('bullmq@6', 'ioredis@6'), pool.start()]);
    symlinkSync(
      join(ROOT, 'spec/programs/node_modules/@anthropic-ai'),
      join(user, 'node_modules/@anthropic-ai'),
    );
    write(user, { 'program.js': PROGRAM });
  });
  afterAll(() => pool.close());

  describe.each(['the shell harness', 'the SDK runner', 'a worker'])('through %s', (way) => {
    async function run(script, given = {}) {
      const {
        cwd = project(),
        home = folder(),
        settings = {},
        env: more,
        workerFlags = [],
        ...rest
      } = Object(given);
      const model = await startStandInModel(script);
      write(home, { '.claude/settings.json': JSON.stringify(settings) });
      const env = { ...claudeEnv(model.url, home), TMPDIR: folder(), CLAUDE_CODE_MAX_RETRIES: '0', ...more };
      const flags = ['worker', '--queue', pool.url, '--allowed-tools', 'Bash', ...workerFlags];
      const worker =
        way === 'a worker' && start(join(user, 'node_modules/.bin/harness'), flags, { cwd: folder(), env });
      if (worker)
        await until(() => worker.output.stdout.includes('Taking calls') || worker.child.exitCode !== null);

      const job = JSON.stringify({ way, url: pool.url, ...rest });
      const { stdout, stderr } = await exec(process.execPath, [join(user, 'program.js'), job], { cwd, env });
      if (worker) await (worker.child.kill('SIGTERM'), worker.ended);
      await model.close();
      expect(stderr).toBe('');
      return {
        cwd,
        said: stdout,
        requests: model.requests,
        isTicked: !read(cwd, 'tasks.md').includes('[ ]'),
      };
    }

    it("keeps an @path from a task or an agent as text, and still sends the project's CLAUDE.md", async () => {
      const home = folder({ 'private.txt': 'SECRET' });
      const cwd = project({ 'tasks.md': '- [ ] T1 see @~/private.txt\n', 'CLAUDE.md': 'HOUSE RULES' });
      const { requests } = await run(
        (request) => (isReview(request) ? PASS : { text: 'I read @~/private.txt' }),
        {
          cwd,
          home,
          input: { review: true },
        },
      );
      expect(requests[1].prompt).toContain('I read @~/private.txt');
      expect(JSON.stringify(requests)).not.toContain('SECRET');
      expect(JSON.stringify(requests[0])).toContain('HOUSE RULES');
    });

    it.each([
      ['in place', 1],
      ['in a worktree', 2],
    ])(
      'holds the deny rules of the ignored local settings %s, and commits none of that file',
      async (_, parallel) => {
        const cwd = project({ '.claude/settings.json': '{"permissions":{"deny":["Edit(shared)"]}}' });
        // Claude Code has git ignore the file in the user's own list, which a worker lacks.
        const home = folder({ '.config/git/ignore': `**/${LOCAL}\n` });
        const deny = ['Edit(plain)', 'Edit(/anchored)', `Edit(/${cwd}/absolute)`];
        const local = `\ufeff${JSON.stringify({ permissions: { deny } })}\r\n`;
        write(cwd, { [LOCAL]: local });

        const { isTicked } = await run(
          uses(...['plain', 'anchored', 'absolute', 'shared', 'free'].map(writing)),
          {
            cwd,
            home,
            input: { parallel, commit: true },
          },
        );
        expect([isTicked, read(cwd, LOCAL)]).toEqual([true, local]);
        expect(readdirSync(cwd).filter((name) => !name.startsWith('.'))).toEqual(['free', 'tasks.md']);
        expect(git(cwd, 'show', '--format=', '--name-only')).toBe('free\ntasks.md\n');
      },
    );

    it("takes the local settings' hooks and permissions to a worktree, and never to a worker", async () => {
      const [cwd, out] = [project({ '.gitignore': `${LOCAL}\n` }), folder()];
      const permissions = { additionalDirectories: [out], deny: ['Edit(denied)'] };
      write(cwd, { [LOCAL]: JSON.stringify({ permissions, ...hook('Stop', `touch ${out}/hooked`) }) });
      await run(uses(writing(`${out}/written`)), { cwd, input: { parallel: 2 } });
      expect(readdirSync(out)).toEqual(way === 'a worker' ? [] : ['hooked', 'written']);
    });

    it('gives the advice that fits each denial', async () => {
      const out = folder();
      const { said } = await run(
        uses(
          writing(`${out}/made`),
          writing('.husky/pre-commit'),
          writing('mine'),
          bash('cd a && npm test -- a.test.js'),
        ),
        { settings: { permissions: { deny: ['Edit(mine)'] } } },
      );
      expect(said).toContain('--allowed-tools "Bash(npm test *)"');
      expect(said).toMatch(/\.husky\/pre-commit.*protected/);
      expect(said).toMatch(/mine.*your own rules/);
      expect(said).toContain(`--add-dir ${out}\n`);
      expect(said).not.toContain('--allowed-tools Write');
    });

    it('lets the Coder write to an added folder and the Reviewer read it, and opens no other', async () => {
      const [parent, other] = [folder({ 'a b/old': '' }), folder()];
      const added = join(parent, 'a b');
      const { requests } = await run(
        (request) =>
          isReview(request)
            ? request.turn === 0
              ? { tools: [reading(`${added}/made`)] }
              : PASS
            : uses(writing(`${added}/made`), writing(`${other}/made`))(request),
        {
          input: { review: true },
          options: { addDirs: [added] },
          workerFlags: ['--add-dir', parent, '--add-dir', other],
        },
      );
      expect([readdirSync(added), readdirSync(other)]).toEqual([['made', 'old'], []]);
      expect(requests.at(-1)!.toolResults).toMatchObject([{ isError: false }]);
    });

    it('waits for a command in the background', async () => {
      const { cwd, said, isTicked } = await run(
        uses(bash('sleep 4; touch late', { run_in_background: true })),
        {
          options: { allowedTools: ['Bash'] },
        },
      );
      expect([isTicked, existsSync(join(cwd, 'late'))]).toEqual([true, true]);
      expect(said).not.toContain('stopped');
    });

    it('stops a server in the background at the limit, keeps the reply and says so', async () => {
      const out = folder();
      const server = bash(`sh -c 'echo $$ > ${out}/pid; exec sleep 300'`, {
        run_in_background: true,
        description: 'Serve',
      });
      const { said, isTicked } = await run(uses(server), {
        options: { allowedTools: ['Bash'] },
        limits: { backgroundTimeoutMs: 1000 },
      });
      expect([isTicked, isRunning(read(out, 'pid').trim())]).toEqual([true, false]);
      expect(said).toMatch(/! .*stopped unfinished: Serve/);
    });

    it.each([
      [
        'stops the call',
        hook('PostToolUse', `echo '{"continue":false,"stopReason":"Over the rate limit of edits"}'`),
      ],
      ['blocks the prompt', hook('UserPromptSubmit', 'cat ~/reason >&2; exit 2')],
    ])('fails the task, and quotes a hook that %s', async (_, settings) => {
      const home = folder({ reason: 'Over the rate limit of edits' });
      const { said, isTicked } = await run(uses(writing('made')), { settings, home });
      expect(isTicked).toBe(false);
      expect(said).toMatch(/hook[^]*Over the rate limit of edits[^]*Failed with TASK_FAILED/);
    });

    it('hears a Coder give up in its last words, before an empty result', async () => {
      const gaveUp = { text: '{"success":false,"summary":"I could not"}', tools: [reading('tasks.md')] };
      const { said, isTicked } = await run(({ turn }) => (turn === 0 ? gaveUp : {}));
      expect([isTicked, said]).toEqual([false, expect.stringContaining('I could not')]);
    });

    it('waits out a server error, with no retry used', async () => {
      let isOver = false;
      const { said, isTicked } = await run(
        () => (isOver ? { text: 'Done' } : ((isOver = true), { status: 502 })),
        {
          options: { model: 'haiku' },
        },
      );
      expect([isTicked, said]).toEqual([
        true,
        expect.stringMatching(/could not reach its service, and waits/),
      ]);
    });

    const unified = (name) => `anthropic-ratelimit-unified-${name}`;
    const SUBSCRIBER = { ANTHROPIC_API_KEY: undefined, CLAUDE_CODE_OAUTH_TOKEN: 'made-up-token' };
    const DISABLED = {
      [unified('status')]: 'rejected',
      [unified('overage-status')]: 'rejected',
      [unified('overage-disabled-reason')]: 'member_level_disabled',
    };
    it.each([
      ['AGENT_NO_CREDIT', { status: 400, message: 'Your credit balance is too low' }, {}, /Add credit/],
      ['AGENT_ACCOUNT_DISABLED', { status: 429, headers: DISABLED }, SUBSCRIBER, /administrator/],
    ])('stops at once with %s, also under keepGoing', async (code, refusal, env, remedy) => {
      const cwd = project({ 'tasks.md': '- [ ] T1 one\n- [ ] T2 two\n' });
      const { said, requests } = await run(() => refusal, {
        cwd,
        env,
        input: { keepGoing: true, retries: 2 },
      });
      expect([said, requests.length]).toEqual([expect.stringContaining(`Failed with ${code}`), 1]);
      expect(said).toMatch(remedy);
    });
  });
});
