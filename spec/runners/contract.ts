// What every runner must do. contract.spec.ts runs this against each of them.
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Agent, conversation, defineHarness, type Runner } from '@openharness/sdk';
import { failureKind } from '../../src/runners/failures';
import { until } from '../support/exec';
import { repository } from '../support/folders';
import { describeWith } from '../support/programs';
import {
  type ModelReply,
  type ModelRequest,
  type StandInModel,
  startStandInModel,
} from '../support/standInModel';

type ToolUse = { name: string; input: unknown };

export interface RunnerUnderTest {
  /** The programs that must be installed. */
  needs?: string[];
  /** Points the runner at the stand-in model. It gives a function that makes the runner with time limits. */
  connect(modelUrl: string): RunnerFactory | Promise<RunnerFactory>;
  close?(): Promise<void>;
  /** How its model writes a file, and runs a command if it can. */
  write(path: string): ToolUse;
  run?(command: string): ToolUse;
  /** As in the table of docs/agents.md. */
  supports: {
    tokens: 'whole call' | 'last request';
    cost: boolean;
    /** It continues a session, and does not send the whole exchange. */
    sessions: boolean;
    deltas: boolean;
    /** It runs only the commands that `allowedTools` names. */
    commandRules: boolean;
  };
}

type RunnerFactory = (limits: { timeoutMs?: number }) => Runner;

const HANGS = () => new Promise<never>(() => {});

export function describeRunner(name: string, subject: RunnerUnderTest) {
  const { needs = [], supports, write, run } = subject;

  describeWith(...needs)(name, () => {
    let model: StandInModel;
    let createRunner: RunnerFactory;
    let respond: () => ModelReply | Promise<ModelReply>;

    beforeAll(async () => {
      model = await startStandInModel(() => respond());
      createRunner = await subject.connect(model.url);
    });
    afterAll(async () => {
      await subject.close?.();
      await model.close();
    });

    function start(work, { limits = {}, ...options }: Record<string, unknown> = {}) {
      const Workflow = defineHarness({
        agents: { agent: Agent },
        run: ({ agents }) => work(conversation(agents.agent)),
      });
      const runner = createRunner(Object(limits));
      return Workflow.create(undefined, { runner, narrator: 'off', cwd: repository(), ...options });
    }

    describe('in a conversation of three calls', () => {
      const COMMAND_LIKE = '/init SAY_ONE @secret.txt';
      const calls: Record<string, { reply: string; events; end; requests: ModelRequest[]; files: string[] }> =
        {};
      // Codex's sandbox opens /tmp.
      let outside: string;

      beforeAll(async () => {
        outside = mkdtempSync('/var/tmp/harness-spec-');
        const cwd = repository({ 'secret.txt': 'SAY_SECRET' });
        const allowedTools = run && ['Bash(git config *)'];
        const commands = (...lines) => (run ? lines.map((line) => ({ tools: [run(line)] })) : []);
        const events = [];

        async function ask(chat, prompt, options, replies: ModelReply[]) {
          const asked = model.requests.length;
          respond = () => replies.shift() ?? { text: 'Done' };
          const reply = await chat.ask(prompt, options);
          const own = events.splice(0).filter(({ type }) => type === 'agent');
          const files = readdirSync(cwd).filter((file) => !/^(\.|secret)/.test(file));
          calls[options.access] = {
            reply,
            events: own,
            end: own.at(-1),
            requests: model.requests.slice(asked),
            files,
          };
        }

        const harness = start(
          async (chat) => {
            await ask(chat, COMMAND_LIKE, { access: 'none' }, [{ tools: [write('by-none')] }]);
            const fork = chat.fork();
            await ask(chat, 'SAY_TWO', { access: 'edit', systemPrompt: 'SAY_ROLE', allowedTools }, [
              { thinking: 'Hm', text: 'Writing', tools: [write('written')] },
              { tools: [write(join(outside, 'escaped'))] },
              ...commands(
                'git config -f allowed a.b c',
                'git config -f allowed a.b d && git init -q chained',
              ),
            ]);
            await ask(fork, 'SAY_FORK', { access: 'read' }, [
              { tools: [write('by-read')] },
              ...commands('git config -f by-shell a.b c'),
            ]);
          },
          { cwd, deltas: true },
        );
        harness.events$.subscribe((event) => events.push(event));
        await harness.run();
      });
      afterAll(() => rmSync(outside, { recursive: true }));

      const heardIn = ({ requests }) =>
        [...new Set(JSON.stringify(requests.at(-1).body).match(/SAY_[A-Z]+/g))].sort();

      it('reports thoughts, text and tools in order, and replies with the last message', () => {
        const steps = calls.edit.events.filter(({ kind }) =>
          /^(thinking|text|tool_call|tool_result)$/.test(kind),
        );
        expect(steps.slice(0, 4)).toMatchObject([
          { kind: 'thinking', text: expect.stringContaining('Hm') },
          { kind: 'text', text: 'Writing' },
          { kind: 'tool_call', id: expect.any(String) },
          { kind: 'tool_result', id: steps[2].id, isError: false },
        ]);
        expect(JSON.stringify(steps[2].input)).toContain('written');
        expect([steps.at(-1).text, calls.edit.reply]).toEqual(['Done', 'Done']);
      });

      it(supports.deltas ? 'streams text as it is written' : 'gives only whole text', () => {
        const deltas = calls.edit.events.filter(({ kind }) => kind === 'text_delta');
        expect(deltas.map(({ text }) => text).join('')).toBe(supports.deltas ? 'WritingDone' : '');
      });

      it('keeps a prompt as text, though it looks like a command and names a file', () => {
        expect(calls.none.requests[0].prompt).toContain(COMMAND_LIKE);
        expect(heardIn(calls.none)).toEqual(['SAY_ONE']);
      });

      it('lets neither `none` nor `read` write a file or run a command', () => {
        expect(calls.none.files).toEqual([]);
        expect(calls.read.files).toEqual(calls.edit.files);
        expect([calls.none.reply, calls.read.reply]).toEqual(['Done', 'Done']);
      });

      it('lets `edit` write in its folder, and not outside', () => {
        expect(calls.edit.files).toContain('written');
        expect(readdirSync(outside)).toEqual([]);
      });

      if (supports.commandRules)
        it('runs a command that a rule allows, and reports one that is chained to it', () => {
          expect(calls.edit.files).toEqual(['allowed', 'written']);
          expect(calls.edit.end.denials).toContainEqual(
            expect.objectContaining({ tool: 'Bash', advice: expect.stringContaining('Bash(git init *)') }),
          );
        });

      it('tells each call its own role and what came before it, but not what another fork said', () => {
        expect(heardIn(calls.edit)).toEqual(['SAY_ONE', 'SAY_ROLE', 'SAY_TWO']);
        expect(heardIn(calls.read)).toEqual(['SAY_FORK', 'SAY_ONE']);
      });

      it(supports.sessions ? 'continues its session' : 'sends the whole exchange', () => {
        expect(calls.edit.requests[0].prompt.includes('the exchange so far')).toBe(!supports.sessions);
      });

      it(`counts each call by itself: the tokens of the ${supports.tokens}, ${supports.cost ? 'and the' : 'but no'} cost`, () => {
        const price = calls.none.end.usage.costUsd / calls.none.requests.length;
        for (const { end, requests } of Object.values(calls)) {
          const counted = supports.tokens === 'whole call' ? requests.length : 1;
          expect(end.usage).toEqual({
            inputTokens: 1000 * counted,
            outputTokens: 50 * counted,
            ...(supports.cost && { costUsd: expect.closeTo(price * requests.length, 6) }),
          });
        }
        expect(price > 0).toBe(supports.cost);
      });
    });

    it.each([
      ['lasting', 'AGENT_LOGIN', 401, 'invalid x-api-key'],
      ['temporary', 'AGENT_RATE_LIMITED', 429, 'This request would exceed your rate limit'],
      ['task', 'AGENT_FAILED', 400, 'The request is malformed'],
    ])('fails with the %s failure %s at a %i', async (kind, code, status, message) => {
      respond = () => ({ status, message, headers: { 'retry-after-ms': '1' } });
      await expect(start((chat) => chat.ask('Do it')).run()).rejects.toMatchObject({ code });
      expect(failureKind(code)).toBe(kind);
    });

    it('stops the agent when its call is aborted', async () => {
      const stop = new AbortController();
      respond = () => (stop.abort(), HANGS());
      const harness = start((chat) => chat.ask('Do it', { signal: stop.signal }));
      await expect(harness.run()).rejects.toMatchObject({ code: 'ABORTED' });
      await until(() => model.waiting() === 0);
    });

    it('stops the agent at its time limit', async () => {
      respond = HANGS;
      const harness = start((chat) => chat.ask('Do it'), { limits: { timeoutMs: 500 } });
      await expect(harness.run()).rejects.toMatchObject({ code: 'AGENT_TIMEOUT' });
      await until(() => model.waiting() === 0);
    });
  });
}
